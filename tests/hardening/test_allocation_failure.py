"""Each allocation on the error path fails in turn."""

import pytest

from support import native

pytestmark = pytest.mark.unsanitized

SCRIPT = """
import errbridge, starved_ext as ext
{setup}
def refuse():
    raise errbridge.DTypeError("input from a callback")

function, arguments = ext.{route}, (refuse,) * ({route!r} == "callback")
def attempt(first, end):
    try:
        try:
            start(first, end)
            function(*arguments)
        except errbridge.DTypeError as error:
            return "whole" if str(error).startswith("input ") else "damaged"
        finally:
            stop()
    except MemoryError:
        return "memory"
    except SystemError as lost:  # CPython can lose a MemoryError as it leaves a Python function.
        in_callback = "<function refuse" in str(lost) or "callback of function" in str(lost)
        return "memory" if in_callback else repr(lost)
    return "success"

{warm}
outcomes = [attempt(first, first + {span}) for first in range({count})]
print(sorted(set(outcomes)), outcomes[-1], attempt(10**6, 10**6 + 1))
"""
ROUTES = ["plain", "thrown", "fast", "caused", "callback"]


def run(**options):
    native.build("starved_ext")
    done = native.run_python(SCRIPT.format(**options))
    assert done.stdout == "['memory', 'whole'] whole whole\n", done.stderr


@pytest.mark.parametrize("span", [1, 10**6], ids=["once", "for good"])
@pytest.mark.parametrize("route", ROUTES)
def test_in_cpp(route, span):
    run(
        setup="start, stop = ext.fail_between, ext.recover",
        route=route,
        span=span,
        count=300,
        warm="",
    )


@pytest.mark.parametrize("route", ROUTES)
def test_in_python(route):
    pytest.importorskip("_testcapi")
    setup = "from _testcapi import set_nomemory as start, remove_mem_hooks as stop"
    run(setup=setup, route=route, span=1, count=1500, warm="attempt(10**6, 10**6 + 1)")
