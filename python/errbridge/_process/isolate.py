"""Calls that cannot take this process down with them."""

import contextlib
import math
import numbers
import os
import pickle
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, ParamSpec, Self, TypeVar

from errbridge import errors
from errbridge._bridge.record import CauseText
from errbridge._process import postmortem, wire
from errbridge._process.process import Died, Process, TimedOut

P = ParamSpec("P")
R = TypeVar("R")


class WorkerTraceback(Exception):
    """The traceback that an exception had in the worker. It is that exception's `__context__`."""


class Isolate:
    """A warm worker process. After a crash or a timeout, the next call gets a new one.

    `timeout` is the seconds that each call may take, not counting the worker's start. Functions,
    arguments and results are pickled. Calls from several threads take turns. A call has the
    folder, the umask, the environment and the `sys.path` that its caller has then.
    """

    def __init__(self, timeout: float | None = None) -> None:
        is_number = isinstance(timeout, numbers.Real)
        if timeout is not None and not (is_number and timeout > 0):
            raise errors.invalid_setting("timeout", repr(timeout), "a positive number, or None")
        self.timeout = timeout
        self._process: Process | None = None
        self._reset_lock()
        _isolates.add(self)

    def _reset_lock(self) -> None:
        # A signal handler or a finalizer runs on a thread that may be in a call. The lock lets it
        # in, and `_in_call` tells it so.
        self._lock = threading.RLock()
        self._in_call = False
        self._was_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the worker, and whatever it started.

        It waits for another thread's call. In a signal handler, it ends the call that was
        interrupted.
        """
        with self._lock:
            self._was_closed = True
            if self._process is None:
                return
            if self._in_call:
                self._process.kill()
            else:
                self._process.stop()

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """The function's result, its exception, a `NativeCrashError` or a `WorkerTimeoutError`."""
        name = str(getattr(function, "__name__", type(function).__name__))
        try:
            request = wire.dumps((function, args, kwargs))
        except Exception as failure:
            raise errors.call_not_sendable(name) from failure
        with contextlib.suppress(Exception):
            sys.stdout.flush()  # What was printed before the call comes out before it.
        reply = self._take_turn(request, name)
        try:
            outcome, content = pickle.loads(reply)
        except Exception as failure:
            raise errors.result_not_sendable(name) from failure
        if outcome != wire.RETURNED:
            _raise(outcome, name, *content)
        result: R = content
        return result

    def _take_turn(self, request: bytes, name: str) -> bytearray:
        with self._lock:
            if self._in_call:  # This call has interrupted one, and so cannot wait for it.
                with Isolate(self.timeout) as spare:
                    return spare._take_turn(request, name)
            try:
                self._in_call, self._was_closed = True, False
                return self._exchange(request, name)
            finally:
                self._in_call = False
                if self._was_closed:
                    self.close()

    def _exchange(self, request: bytes, name: str) -> bytearray:
        is_warm = self._process is not None and self._process.is_alive()
        if self._process is not None and not is_warm:
            self._process.stop()
        process = self._process if self._process is not None and is_warm else Process()
        self._process = process
        timeout = float(self.timeout or math.inf)
        try:
            if self._was_closed:
                raise Died
            if not is_warm:
                process.receive()
            return process.call(request, time.monotonic() + timeout)
        except Died:
            if self._was_closed:
                raise errors.worker_closed(name) from None
            remains = process.examine(timed_out=False)
            raise postmortem.worker_died(remains, name, process.status) from None
        except TimedOut:
            remains = process.examine(timed_out=True)
            raise postmortem.worker_timed_out(remains, name, timeout) from None
        except BaseException:
            process.stop()  # Otherwise its answer would be taken for the next call's.
            raise


_isolates: "weakref.WeakSet[Isolate]" = weakref.WeakSet()


def _reset_locks() -> None:
    """A forked child has none of the threads that held them."""
    for isolate in list(_isolates):
        isolate._reset_lock()


os.register_at_fork(after_in_child=_reset_locks)


def _raise(
    outcome: int, name: str, pickled: bytes | None, text: CauseText, report: str
) -> NoReturn:
    exception: Any = text
    try:
        exception = text if pickled is None else pickle.loads(pickled)
    except Exception:
        pickled = None
    if exception.__context__ is None:
        # A frozen dataclass refuses an assignment.
        object.__setattr__(exception, "__context__", WorkerTraceback("\n" + report.rstrip()))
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
