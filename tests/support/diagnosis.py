"""Diagnoses what a function or a line of code raises."""

import types

import errbridge


def caught(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except Exception as exception:
        return exception
    raise AssertionError("nothing was raised")


def diagnosed(function, *args, **kwargs):
    return errbridge.diagnose(caught(function, *args, **kwargs))


def diagnosed_line(code, **variables):
    """The code has no source file, and its variables are globals."""
    return diagnosed(exec, code, variables)


def codes(code):
    """A code object, and those of the functions and classes in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)


def axis(tensor, index):
    return {"tensor": tensor, "index": index, "name": None}
