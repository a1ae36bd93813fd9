"""The worker's side: runs each call that arrives, until its parent goes."""

import contextlib
import ctypes
import faulthandler
import io
import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from errbridge._bridge.record import as_text
from errbridge._process import lifeline, wire
from errbridge._process.evidence import DUMP_SIGNAL, HAS_HANDLER, Evidence, is_collected

_libc = ctypes.CDLL(None)
_c_stdout = ctypes.c_void_p.in_dll(_libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
# Flushing every C stream instead would wait for any thread that is reading one.
_flushes: list[Callable[[], object]] = [
    lambda: sys.stdout.flush(),
    lambda: sys.stderr.flush(),
    lambda: _libc.fflush(_c_stdout),
]
if HAS_HANDLER:
    from errbridge._process import _handler

    _flushes.append(_handler.flush_streams)


def _leave_evidence(evidence: Evidence) -> None:
    evidence.collect_breadcrumbs()
    evidence.collect_stacks()
    if not HAS_HANDLER:
        os.register_at_fork(after_in_child=_leave_no_evidence)
    # C's exit() then raises that signal on its way out.
    with contextlib.suppress(AttributeError, OSError):
        _libc["__cxa_atexit"](_libc["raise"], ctypes.c_void_p(DUMP_SIGNAL), None)


def _leave_no_evidence() -> None:
    """The crash or the exit of a forked child is not the worker's."""
    faulthandler.disable()
    signal.signal(DUMP_SIGNAL, lambda *_: None)


def _flush() -> None:
    for flush in _flushes:
        with contextlib.suppress(Exception):
            flush()


def _exit(request: SystemExit, stacks: int) -> NoReturn:
    """Writes the stack of `sys.exit()` as faulthandler would have."""
    frames = reversed(traceback.extract_tb(request.__traceback__))
    lines = "".join(f'  File "{f.filename}", line {f.lineno} in {f.name}\n' for f in frames)
    if is_collected():  # A forked child is not.
        os.write(stacks, f"Current thread:\n{lines}".encode(errors="backslashreplace"))
    if not isinstance(request.code, int | None):
        print(request.code, file=sys.stderr)
    _flush()
    os._exit(
        request.code & 0xFF if isinstance(request.code, int) else int(request.code is not None)
    )


def _failure(outcome: int, exception: BaseException) -> bytes:
    try:
        pickled = wire.dumps(exception)
    except Exception:
        pickled = None
    report = "".join(traceback.format_exception(exception))
    return pickle.dumps((outcome, (pickled, as_text(exception), report)))


def _answer(request: bytes, stacks: int) -> bytes:
    outcome = wire.UNREADABLE
    try:
        stream = io.BytesIO(request)
        if changes := pickle.load(stream):
            changes.apply()
        function, args, kwargs = pickle.load(stream)
        outcome = wire.RAISED
        result = function(*args, **kwargs)
        outcome = wire.UNSENDABLE
        return wire.dumps((wire.RETURNED, result))
    except SystemExit as exit_request:
        _exit(exit_request, stacks)
    except BaseException as exception:
        return _failure(outcome, exception)


def main(channel_file: int, lifeline_end: int, *evidence_files: int) -> NoReturn:
    for file in (channel_file, *evidence_files):
        os.set_inheritable(file, False)
    lifeline.hold_in_worker(lifeline_end)
    evidence = Evidence(*evidence_files)
    _leave_evidence(evidence)
    channel = socket.socket(fileno=channel_file)
    incoming, worker = channel.makefile("rb"), os.getpid()
    reply = b""  # The first says that the worker is ready.
    with contextlib.suppress(ConnectionError):
        while os.getpid() == worker:  # A call may fork, and return in both.
            channel.sendall(wire.HEADER.pack(len(reply)) + reply)
            header = incoming.read(wire.HEADER.size)
            if len(header) < wire.HEADER.size:
                break
            reply = _answer(incoming.read(wire.HEADER.unpack(header)[0]), evidence.stacks)
            _flush()
    os._exit(0)
