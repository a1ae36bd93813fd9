"""The worker's side: runs each call that arrives, until its parent goes."""

import contextlib
import ctypes
import faulthandler
import fcntl
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
from typing import NoReturn

from errbridge._bridge.record import as_text
from errbridge._process import trails, wire

#: Makes the worker write its Python stacks, even from inside native code.
DUMP_SIGNAL = signal.SIGUSR2


def _die_with_parent(lifeline: int) -> None:
    """The parent never writes to this pipe, so any event on it means that the parent has gone."""
    if hasattr(fcntl, "F_SETSIG"):
        # The kernel does it, so it works while native code holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        return

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _record_stacks(file: int) -> None:
    faulthandler.enable(file)
    faulthandler.register(DUMP_SIGNAL, file)
    # C's exit() then raises that signal on its way out.
    with contextlib.suppress(AttributeError, OSError):
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["raise"], ctypes.c_void_p(DUMP_SIGNAL), None)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def _exit(request: SystemExit, stacks: int) -> NoReturn:
    """Writes the stack of `sys.exit()` as faulthandler would have."""
    frames = reversed(traceback.extract_tb(request.__traceback__))
    lines = "".join(f'  File "{f.filename}", line {f.lineno} in {f.name}\n' for f in frames)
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
        function, args, kwargs = pickle.loads(request)
        outcome = wire.RAISED
        result = function(*args, **kwargs)
        outcome = wire.UNSENDABLE
        return wire.dumps((wire.RETURNED, result))
    except SystemExit as exit_request:
        _exit(exit_request, stacks)
    except BaseException as exception:
        return _failure(outcome, exception)


def main(channel_file: int, lifeline: int, stacks: int, trails_file: int) -> NoReturn:
    for file in (channel_file, lifeline, stacks, trails_file):
        os.set_inheritable(file, False)
    _die_with_parent(lifeline)
    _record_stacks(stacks)
    os.environ[trails.VARIABLE] = f"{os.getpid()}:{trails_file}"
    channel = socket.socket(fileno=channel_file)
    incoming, worker = channel.makefile("rb"), os.getpid()
    reply = b""  # The first says that the worker is ready.
    with contextlib.suppress(ConnectionError):
        while os.getpid() == worker:  # A call may fork, and return in both.
            channel.sendall(wire.HEADER.pack(len(reply)) + reply)
            header = incoming.read(wire.HEADER.size)
            if len(header) < wire.HEADER.size:
                break
            reply = _answer(incoming.read(wire.HEADER.unpack(header)[0]), stacks)
            _flush()
    os._exit(0)
