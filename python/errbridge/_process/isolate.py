"""Calls that cannot take this process down with them."""

import math
import pickle
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn, ParamSpec, Self, TypeVar

from errbridge import errors
from errbridge._bridge.record import CauseText
from errbridge._process import wire
from errbridge._process.postmortem import explain
from errbridge._process.process import Died, Process, TimedOut

P = ParamSpec("P")
R = TypeVar("R")


class WorkerTraceback(Exception):
    """The traceback that an exception had in the worker. It is that exception's `__context__`."""


class Isolate:
    """A warm worker process. After a crash or a timeout, the next call gets a new one.

    `timeout` is the seconds that each call may take, not counting the worker's start. Functions,
    arguments and results are pickled. Calls from several threads take turns.
    """

    def __init__(self, timeout: float | None = None) -> None:
        is_number = isinstance(timeout, int | float)
        if timeout is not None and not (is_number and timeout > 0):
            raise errors.invalid_setting("timeout", repr(timeout), "a positive number, or None")
        self.timeout = timeout
        self._process: Process | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the worker, and whatever it started. It waits for a call that is under way."""
        with self._lock:
            if self._process is not None:
                self._process.stop()

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """The function's result, its exception, a `NativeCrashError` or a `WorkerTimeoutError`."""
        name = str(getattr(function, "__name__", type(function).__name__))
        try:
            request = wire.dumps((function, args, kwargs))
        except Exception as failure:
            raise errors.call_not_sendable(name) from failure
        with self._lock:
            reply = self._exchange(request, name)
        try:
            outcome, content = pickle.loads(reply)
        except Exception as failure:
            raise errors.result_not_sendable(name) from failure
        if outcome != wire.RETURNED:
            _raise(outcome, name, *content)
        result: R = content
        return result

    def _exchange(self, request: bytes, name: str) -> bytearray:
        is_warm = self._process is not None and self._process.is_alive()
        if self._process is not None and not is_warm:
            self._process.stop()
        process = self._process if self._process is not None and is_warm else Process()
        self._process = process
        try:
            if not is_warm:
                process.receive()
            process.forget_stderr()
            deadline = time.monotonic() + (self.timeout or math.inf)
            process.send(request, deadline)
            return process.receive(deadline)
        except Died:
            raise explain(process.examine(timed_out=False), name) from None
        except TimedOut:
            raise explain(process.examine(timed_out=True), name, self.timeout) from None
        except BaseException:
            process.stop()  # Otherwise its answer would be taken for the next call's.
            raise


def _raise(
    outcome: int, name: str, pickled: bytes | None, text: CauseText, report: str
) -> NoReturn:
    exception: Any = text
    try:
        exception = text if pickled is None else pickle.loads(pickled)
    except Exception:
        pickled = None
    if exception.__context__ is None:
        exception.__context__ = WorkerTraceback("\n" + report.rstrip())
    try:
        if outcome == wire.UNREADABLE:
            raise errors.call_not_sendable(name) from exception
        if outcome == wire.UNSENDABLE or pickled is None:
            raise errors.result_not_sendable(name) from exception
        raise exception
    finally:
        del exception  # This frame is in its traceback.


def isolated(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Calls a function in a new process. If that process dies, this raises `NativeCrashError`."""
    with Isolate() as worker:
        return worker.call(function, *args, **kwargs)
