"""Names and labels from the user's own code."""

import linecache
import runpy
import types

import pytest

from errbridge.naming import call_site


def make(*args, **kwargs):
    return call_site()


def pair():
    return (call_site(),) * 2


def helper():
    return make()


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("x = make(); found = [x]", ["x"]),
        ("x: int = make(1, k=[1, 2, 3]); found = [x]", ["x"]),
        ("box.weight = make(); found = [box.weight]", ["weight"]),
        ("a, b = make(), make(len('')); found = [a, b]", ["a", "b"]),
        ("a, b, c, d = make(), make(), make(), make(); found = [a, b, c, d]", ["a", "b", "c", "d"]),
        ("a, box.b = make(), make(); found = [a, box.b]", ["a", "b"]),
        ("a = b = make(); found = [a]", ["a"]),
        ("found = [(w := make())]", ["w"]),
        ("x = make() if box else None; found = [x]", ["x"]),
        ("x = helper(); found = [x]", ["x"]),
        ("found = [make()]", [None]),
        ("found = [make() for _ in 'a']", [None]),
        ("found = []; x = found.append(make())", [None]),
        ("x = {}; x[0] = make(); found = [x[0]]", [None]),
    ],
)
def test_the_variable_that_takes_a_result(statement, names, in_function, tmp_path):
    source = f"def f():\n\t{statement}\n\treturn found\nfound = f()" if in_function else statement
    (tmp_path / "a.py").write_text(source)
    scope = {"make": make, "helper": helper, "box": types.SimpleNamespace()}
    found = runpy.run_path(tmp_path / "a.py", scope)["found"]
    assert [site.name() for site in found] == names
    labels = [site.label() for site in found]
    assert all(
        label.text[label.column - 1 : label.end_column - 1].startswith("make(") for label in labels
    )


def test_several_results():
    var, mean = pair()
    both = pair()
    assert [var.name(0), mean.name(1), both[1].name(1)] == ["var", "mean", "both[1]"]


def test_columns_count_characters_and_a_long_call_marks_its_first_line():
    größe = make(
        "é",
    )
    label = größe.label("here", tensor=größe.name())
    assert (label.text, label.column, label.end_column) == ("    größe = make(", 13, 18)
    assert (label.file, label.tensor, label.note) == (__file__, "größe", "here")


ORIGINAL = "bias = make([4, 8], dtype=float)\n"


@pytest.mark.parametrize(
    "now",
    [
        None,
        "",
        "# a comment\n" + ORIGINAL,
        *(
            ORIGINAL.replace(a, b)
            for a, b in [("bias", "gain"), ("8", "9"), ("make", "take"), ("float", "bytes")]
        ),
    ],
)
def test_a_file_that_has_changed_or_gone_is_not_misquoted(tmp_path, now):
    file = tmp_path / "model.py"
    file.write_text(ORIGINAL)
    site = runpy.run_path(file, {"make": make})["bias"]
    file.unlink() if now is None else file.write_text(now)
    linecache.clearcache()
    assert (site.name(), site.label().line, site.label().text) == ("bias", 1, "")
    file.write_text(ORIGINAL)
    assert site.label().text == ORIGINAL.rstrip()


def test_past_the_outermost_frame():
    assert (call_site(10_000).name(), call_site(10_000).label().file) == (None, "")
