"""One worker process, from its parent's side."""

import contextlib
import math
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref

from errbridge._process import trails, wire
from errbridge._process.postmortem import Remains

_KEPT_STDERR = 4096
# A process that the worker forked may hold its socket open, so its death is polled for as well.
_POLL_MILLISECONDS = 100

_START = (
    "import sys; sys.path[:] = sys.argv[5:]; from errbridge._process.worker import main;"
    "files = [int(word) for word in sys.argv[1:5]]; del sys.argv[1:]; main(*files)"
)


class Died(Exception):
    pass


class TimedOut(Exception):
    pass


class Process:
    def __init__(self) -> None:
        self._stderr_tail = b""
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            self._channel, channel = socket.socketpair()
            ours.enter_context(self._channel)
            theirs.enter_context(channel)
            lifeline, held = os.pipe()
            self._stderr, stderr = os.pipe()
            for stack, file in (
                (theirs, lifeline),
                (theirs, stderr),
                (ours, held),
                (ours, self._stderr),
            ):
                stack.callback(os.close, file)
            self._stacks = ours.enter_context(tempfile.TemporaryFile()).fileno()
            self._trails = ours.enter_context(tempfile.TemporaryFile()).fileno()
            trails.prepare(self._trails)
            files = (channel.fileno(), lifeline, self._stacks, self._trails)
            paths = [path for path in sys.path if isinstance(path, str)]
            self._child = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, files), *paths],
                stdin=subprocess.DEVNULL,
                stderr=stderr,
                pass_fds=files,
                start_new_session=True,
            )
            self._files = ours.pop_all()
        self._channel.setblocking(False)
        os.set_blocking(self._stderr, False)
        self._poll = select.poll()
        self._poll.register(self._stderr, select.POLLIN)
        self._poll.register(self._channel, select.POLLIN)
        self.stop = weakref.finalize(self, _stop, self._child, self._files)
        _living.add(self)

    def is_alive(self) -> bool:
        return self.stop.alive and self._child.poll() is None

    def send(self, message: bytes, deadline: float) -> None:
        rest = memoryview(wire.HEADER.pack(len(message)) + message)
        while rest:
            try:
                rest = rest[self._channel.send(rest, getattr(socket, "MSG_NOSIGNAL", 0)) :]
            except BlockingIOError:
                self._poll.modify(self._channel, select.POLLOUT)
                self._wait(deadline)
                self._poll.modify(self._channel, select.POLLIN)
            except ConnectionError:
                raise Died from None

    def receive(self, deadline: float = math.inf) -> bytearray:
        self._wait(deadline)
        return self._read(wire.HEADER.unpack(self._read(wire.HEADER.size, deadline))[0], deadline)

    def _read(self, size: int, deadline: float) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            try:
                received = self._channel.recv_into(rest)
            except BlockingIOError:
                self._wait(deadline)
                continue
            except ConnectionError:
                raise Died from None
            if not received:
                raise Died
            rest = rest[received:]
        return data

    def _wait(self, deadline: float) -> None:
        """Returns when the channel is ready, and meanwhile passes the worker's stderr on."""
        while True:
            left = (deadline - time.monotonic()) * 1000
            ready = dict(self._poll.poll(max(min(left, _POLL_MILLISECONDS), 0)))
            if self._stderr in ready and self._forward_stderr() == b"":
                self._poll.unregister(self._stderr)
            if self._channel.fileno() in ready:
                return
            if self._child.poll() is not None:
                raise Died
            if left <= 0:
                raise TimedOut

    def _forward_stderr(self) -> bytes | None:
        try:
            chunk = os.read(self._stderr, 1 << 16)
        except BlockingIOError:
            return None
        self._stderr_tail = (self._stderr_tail + chunk)[-_KEPT_STDERR:]
        with contextlib.suppress(Exception):
            sys.stderr.write(chunk.decode(errors="backslashreplace"))
        return chunk

    def forget_stderr(self) -> None:
        self._stderr_tail = b""

    def examine(self, *, timed_out: bool) -> Remains:
        """Ends the worker, and gathers what it left."""
        crumbs = trails.read(self._trails)
        if timed_out:
            self._child.send_signal(signal.SIGUSR2)
            sizes = [-1, 0]
            while len(sizes) < 50 and (sizes[-1] == 0 or sizes[-1] != sizes[-2]):
                time.sleep(0.01)
                sizes.append(os.fstat(self._stacks).st_size)
        else:
            # It may have closed its socket and lived on.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(2)
        _kill(self._child)
        self._forward_stderr()
        stacks = os.pread(self._stacks, 1 << 20, 0)
        self.stop()
        return Remains(self._child.returncode, crumbs, stacks, self._stderr_tail)


def _kill(child: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _stop(child: "subprocess.Popen[bytes]", files: contextlib.ExitStack) -> None:
    with files:
        if child.returncode is None:
            _kill(child)


_living: "weakref.WeakSet[Process]" = weakref.WeakSet()


def _disown() -> None:
    """A forked child must neither use its parent's workers nor keep them alive."""
    for process in list(_living):
        if process.stop.detach():
            process._files.close()


os.register_at_fork(after_in_child=_disown)
