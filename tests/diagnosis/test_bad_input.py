"""A diagnosis runs none of the program's code, keeps nothing alive, and says nothing false."""

import linecache
import runpy
import sys
import traceback

import numpy as np
import pytest

import errbridge
from support.diagnosis import caught, diagnosed, diagnosed_line


def multiply(a, b):
    return a @ b


@pytest.fixture
def exception():
    return caught(multiply, np.ones((2, 3)), np.ones((4, 5)))


@pytest.mark.parametrize("value", [None, 3, "size", ValueError, KeyboardInterrupt(), ValueError()])
def test_what_is_no_failure_of_an_array(value):
    assert errbridge.diagnose(value) is None


@pytest.mark.parametrize(
    "later", [None, "def f(a, b):\n    return b @ a\n"], ids=["gone", "changed"]
)
def test_a_source_file_that_is_no_longer_what_ran(tmp_path, later):
    path = tmp_path / "model.py"
    path.write_text("def f(a, b):\n    return a @ b\n")
    function = runpy.run_path(path)["f"]
    path.write_text(later) if later else path.unlink()
    linecache.clearcache()
    error = diagnosed(function, np.ones(3), np.ones(4))
    assert error.message.endswith("axis 0 of `a` has 3 and axis 0 of `b` has 4")
    assert [(label.line, label.text) for label in error.labels] == [(2, "")]


def test_a_cleared_traceback(exception):
    traceback.clear_frames(exception.__traceback__)
    assert errbridge.diagnose(exception) is None
    assert errbridge.diagnose(exception.with_traceback(None)) is None


def test_a_chain_of_causes_that_is_a_ring(exception):
    outer = KeyError()
    outer.__cause__, exception.__cause__ = exception, outer
    assert errbridge.diagnose(outer).tensors == ["a", "b"]


def test_the_target_of_the_failed_statement_was_not_rebound():
    x, w = np.ones(3), np.ones((4, 4))
    for _ in range(2):
        try:
            x = x @ w
        except ValueError as exception:
            assert errbridge.diagnose(exception).tensors == ["x", "w"]


def test_a_frames_own_locals_stay_whole():
    x, w = np.ones(3), np.ones(4)
    mine = locals()
    assert diagnosed(multiply, x, w).tensors == ["a", "b"]
    assert mine["x"] is x


def test_recursion(exception):
    def endless(x):
        return endless(x + 1)

    assert diagnosed(endless, np.ones(2)) is None

    diagnose, entered, results = errbridge.diagnose, [], []

    def at_every_depth():
        try:
            at_every_depth()
        except RecursionError:
            entered.append(True)
            results.append(diagnose(exception))
            if results[-1] is None:
                raise

    at_every_depth()
    assert len(entered) - len(results) == 1  # At the very limit, Python cannot make the call.
    assert results[0] is None
    assert results[-1].code == "errbridge.size_conflict"


def test_a_recursion_error_leaves_a_decorated_function_as_itself():
    @errbridge.diagnosing()
    def endless():
        endless()

    for function in (endless, lambda: endless()):  # The limit falls on either of its two frames.
        exception = caught(function)
        assert (type(exception), exception.__context__) == (RecursionError, None)


def test_a_failure_under_hundreds_of_frames():
    def descend(depth, x, w):
        return descend(depth - 1, x, w) if depth else x @ w

    error = diagnosed(descend, sys.getrecursionlimit() // 2, np.ones(3), np.ones(4))
    assert error.tensors == ["x", "w"]


def test_a_key_cannot_reach_the_terminal():
    key = "\x1b[2J`\n"
    error = diagnosed_line("x + table[key]", x=np.ones(2), table={key: np.ones(3)}, key=key)
    assert len(error.tensors) == 2
    assert "\x1b" not in errbridge.report(error)
