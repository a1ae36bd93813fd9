"""A name either compiles, or `check` says why it would not."""

import runpy
from pathlib import Path

import pytest

from errbridge.catalog import _names
from support import native


@pytest.mark.parametrize("name", ["time", "random", "signal", "log", "tm", "size_t", "EOF"])
def test_a_namespace_that_c_has_taken(cli, catalog, edit, tmp_path, name):
    edit('"imgops"', f'"{name}"', "catalog.toml")
    status, printed = cli("check", catalog)
    assert (status, f"catalog.toml:1: the namespace `{name}` is " in printed) == (1, True)
    assert cli("generate", catalog, "--python-out", tmp_path) == (0, "")
    edit("root_class", 'allow = ["names"]\nroot_class', "catalog.toml")
    assert cli("check", catalog)[0] == 0


@pytest.mark.parametrize("name", ["st_mtime", "si_pid", "htole32", "errno"])
def test_an_entry_that_is_a_macro(cli, catalog, edit, name):
    edit("tile_does_not_divide", name)
    status, printed = cli("check", catalog)
    assert (status, printed.count(f"the name `{name}` is a macro")) == (1, 1)


def test_fields_may_have_the_names_of_macros(cli, catalog, edit, tmp_path):
    names = ["st_mtime", "errno", "stdin", "sa_handler", "L_tmpnam", "where", "kEntry", "a", "a_"]
    edit('tile = "int"', 'tile = "int", ' + ", ".join(f'{name} = "int?"' for name in names))
    edit('"imgops"', '"vector"', "catalog.toml")  # Its folder must not hide <vector>.
    assert cli("check", catalog)[0] == cli("generate", catalog, "--cpp-out", tmp_path)[0] == 0
    source = (
        "#include <sys/stat.h>\n#include <csignal>\n#include <cstdio>\n#include <vector/errors.h>"
    )
    assert native.compiles(source, f"-I{tmp_path}", "-Wall", "-Wshadow", "-Werror") == ""


@pytest.mark.heavy
def test_the_list_of_taken_names_agrees_with_the_compiler():
    found = runpy.run_path(str(Path(__file__).with_name("probe_names.py")))["taken"]()
    for key, listed in _names._taken().items():
        # Each release of the C library adds a few.
        assert len(listed & set(found[key])) > 0.8 * len(listed | set(found[key]))
