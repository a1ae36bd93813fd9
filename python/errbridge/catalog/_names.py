"""Names that C++ and Python both accept. Each function returns its objection, if it has one."""

import functools
import keyword
import re
import sys
import tomllib
from pathlib import Path


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# C++20's and C++26's keywords, and GNU's `typeof`: adopters choose the standard, not we.
_CPP_KEYWORDS = _words("""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue contract_assert decltype default delete do double dynamic_cast else enum
    explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct
    switch template this thread_local throw true try typedef typeid typename typeof union unsigned
    using virtual void volatile wchar_t while xor xor_eq
""")
MACROS = _words("errno i386 linux math_errhandling stderr stdin stdout unix")
# These expand only before a parenthesis, so they are fine as fields.
_FUNCTION_MACROS = _words("""
    alloca assert assert_perror offsetof setjmp sigsetjmp strdupa strndupa va_arg va_copy va_end
    va_start
""")
_RESERVED_NAMESPACES = _words("main posix std")

_LOWER_CASE = re.compile(r"[a-z][a-z0-9_]*")
_ANY_CASE = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_CLASS = re.compile(r"[A-Z][A-Za-z0-9_]*")
_COMPONENT = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
# A name becomes a file name, which holds 255 bytes.
_LONGEST = 200


def _in_cpp(name: str) -> str | None:
    if name in _CPP_KEYWORDS:
        return "is a C++ keyword"
    if name in MACROS:
        return "is a macro in C++"
    if "__" in name:
        return "holds two underscores in a row, which C++ reserves"
    return None


def _in_python(name: str) -> str | None:
    return "is a Python keyword" if keyword.iskeyword(name) else None


def _spelling(name: str, pattern: re.Pattern[str], first: str, rest: str) -> str | None:
    if not pattern.fullmatch(name):
        return f"must start with {first} and hold only ASCII {rest}, digits and underscores"
    if len(name) > _LONGEST:
        return f"has {len(name)} characters, and the limit is {_LONGEST}"
    return None


def _identifier(name: str) -> str | None:
    return _spelling(name, _ANY_CASE, "a letter", "letters") or _in_cpp(name)


def namespace(name: str) -> str | None:
    return "is reserved in C++" if name in _RESERVED_NAMESPACES else _identifier(name)


def error(name: str) -> str | None:
    if name in _FUNCTION_MACROS:
        return "is a macro in C++"
    misspelt = _spelling(name, _LOWER_CASE, "a lower-case letter", "lower-case letters")
    return misspelt or _in_cpp(name) or _in_python(name)


def field(name: str) -> str | None:
    if len(name) > 1 and name.isupper() and name.isascii():
        return "is all capitals, which C++ keeps for macros"
    # C++ never sees a field's name as it is, so that of a macro, such as `errno`, will do.
    return None if name in MACROS else _identifier(name) or _in_python(name)


def error_class(name: str) -> str | None:
    return _spelling(name, _CLASS, "a capital letter", "letters") or _in_python(name)


def module(name: str) -> str | None:
    parts = name.split(".")
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        return "is not a module name that Python can import, such as `imgops.errors`"
    return None


def own_module(name: str) -> str | None:
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return f"would be hidden by Python's own module `{top}`"
    return module(name)


def component(name: str) -> str | None:
    if not _COMPONENT.fullmatch(name):
        return "names a header, so it may hold only ASCII letters, digits, `_`, `-` and `.`"
    return None


@functools.cache
def _taken() -> dict[str, frozenset[str]]:
    with Path(__file__).with_name("taken_names.toml").open("rb") as file:
        return {key: _words(text) for key, text in tomllib.load(file).items()}


def taken_namespace(name: str) -> str | None:
    """Objects to a namespace that is well formed, but would not compile beside Python.h."""
    if name in _taken()["macros"] and not namespace(name):
        return "is a macro of the C library, so the C++ would not compile"
    if name in _taken()["globals"]:
        return f"is already declared, as `::{name}`, so the C++ would not compile"
    return None


def taken_error(name: str) -> str | None:
    """Objects to an entry's name that is well formed, but would not compile beside Python.h."""
    if (name in _taken()["macros"] or name in _taken()["function_macros"]) and not error(name):
        return "is a macro of the C library, so the C++ would not compile"
    return None
