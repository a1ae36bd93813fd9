"""The C++ core, with no Python in the process."""

from pathlib import Path

import pytest

from support import native


@pytest.mark.parametrize("case", native.cases_of(Path(__file__).with_name("core_main.cpp")))
def test_case(case):
    native.run_case("core_main", case)


def with_catalog(statement, *flags):
    source = f"#include <errbridge/errors/checks.h>\nauto f() {{ return {statement}; }}"
    return native.compiles(source, *flags)


def test_a_missing_or_mistyped_field_does_not_compile():
    assert with_catalog('errbridge::errors::misaligned("x", 2, 16)') == ""
    assert "too few arguments" in with_catalog('errbridge::errors::misaligned("x", 2)')
    for wrong in ('"x", "2", 16', '"x", 2.5, 16', "7, 2, 16", '"x", true, 16'):
        assert "could not convert" in with_catalog(f"errbridge::errors::misaligned({wrong})")


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("void f() { errbridge::error(errbridge::Kind::Shape, 1); }", "nodiscard"),
        ("errbridge::Result<int> f() { return {}; }", "deleted"),
    ],
)
def test_losing_an_error_does_not_compile(body, complaint):
    assert complaint in native.compiles(f"#include <errbridge/errbridge.h>\n{body}", "-Werror")
