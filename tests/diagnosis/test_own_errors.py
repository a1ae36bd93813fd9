"""An errbridge error keeps its class, code and fields, and gains what the caller passed."""

import sys

import numpy as np
import pytest

import errbridge
from errbridge import errors
from errbridge._diagnosis.caller import add_names
from errbridge.tensor import Signature, Spec
from support.diagnosis import caught, diagnosed, diagnosed_line

GOOD, BAD = np.ones(3, "float32"), np.ones(4, "float64")


@pytest.mark.parametrize(
    "code",
    [
        "kernels.project(other, mine)",
        "kernels.project(w=mine, x=other)",
        "plan.project(other, mine)",
        "method = plan.project; method(other, mine)",
        "kernels.project_unnamed(good, mine)",
        "try: kernels.project(other, mine)\nexcept Exception as e: raise OSError from e",
    ],
)
def test_ways_to_call(kernels, code):
    variables = {"good": GOOD, "other": BAD.copy(), "mine": BAD}
    error = diagnosed_line(code, kernels=kernels, plan=kernels.Plan(), **variables)
    assert (error.code, error.tensors) == ("errbridge.input_dtype", ["w", "mine"])
    assert error.context[0] == "`w` is the caller's `mine`"


def test_of_two_arguments_that_fit_neither_is_chosen(kernels):
    error = diagnosed_line("kernels.project_unnamed(a, b)", kernels=kernels, a=BAD.copy(), b=BAD)
    assert error.context[0] == "the caller passed `a`, `b`"
    assert not any("`w` is" in line for line in error.context)


def test_python_code_that_raises_about_its_own_argument():
    def kernel(x, w):
        raise errors.input_dtype("w", "float32", "float64")

    error = diagnosed_line("kernel(a, p['v'])", kernel=kernel, a=GOOD, p={"v": BAD})
    assert error.tensors == ["w", 'p["v"]']


def test_each_related_error_gets_its_own_names():
    signature = Signature(x=Spec("float32"), w=Spec("float32"))
    for code in ("signature.check(a, b)", "signature.check(w=b, x=a)"):
        error = diagnosed_line(code, signature=signature, a=BAD, b=BAD.copy())
        assert [each.tensors for each in (error, *error.related)] == [["x", "a"], ["w", "b"]]
        assert error.__cause__.related[0].tensors == ["w"]


def test_names_that_were_added_in_place_are_not_said_twice():
    def kernel(w):
        error = errors.input_dtype("w", "float32", "float64")
        add_names(error, {"w": w}, sys._getframe(1))
        raise error

    original = caught(exec, "kernel(mine)", {"kernel": kernel, "mine": BAD})
    assert original.tensors == ["w", "mine"]
    assert str(errbridge.diagnose(original)) == str(original)
    with pytest.raises(errbridge.DTypeError), errbridge.diagnosing():
        raise original
    assert not hasattr(original, "__notes__")


def test_a_signature_has_said_all_there_is():
    @Signature(w=Spec("float32"))
    def kernel(x, w):
        pass

    for code in ("kernel(x, mine)", "w = mine.copy(); kernel(x, w)"):
        original = caught(exec, code, {"kernel": kernel, "x": GOOD, "mine": BAD.copy()})
        assert original.context[-1].endswith("has shape (4,) and dtype float64, on cpu")
        assert str(errbridge.diagnose(original)) == str(original)


def test_a_note_on_an_own_error_has_only_what_is_new(kernels):
    @errbridge.diagnosing()
    def run(mine):
        with errbridge.diagnosing():
            kernels.project(GOOD, mine)

    [note] = caught(run, BAD).__notes__
    assert note.splitlines()[0] == "note: `w` is the caller's `mine`"
    assert "expected float32" not in note


def test_a_class_that_prints_only_its_headline():
    class BadRow(errbridge.BaseError, ValueError):
        _headline = True

    def kernel(w):
        raise BadRow._from_state(errors.input_dtype("w", "float32", "float64")._record)

    with pytest.raises(BadRow) as raised, errbridge.diagnosing():
        kernel(BAD)
    error = errbridge.diagnose(raised.value)
    assert (type(error), str(error)) == (BadRow, str(raised.value))
    for each in (error, raised.value):
        assert errbridge.report(each).count("`w` is the caller's `BAD`") == 1


def test_a_diagnosis_that_is_raised_stays_as_it_is():
    first = diagnosed_line("a + b", a=GOOD, b=BAD)

    def reraise(unrelated):
        raise first

    assert str(diagnosed(reraise, GOOD)) == str(first)
