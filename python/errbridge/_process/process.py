"""One worker process, from its parent's side."""

import codecs
import contextlib
import math
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref

from errbridge._process import lifeline, wire
from errbridge._process.evidence import DUMP_SIGNAL, Evidence, above_standard_streams
from errbridge._process.postmortem import Remains
from errbridge._process.surroundings import Surroundings, import_path

_KEPT_STDERR = 4096
# A process that the worker forked may hold its socket open, so its death is polled for as well.
_POLL_MILLISECONDS = 100
# For a worker to finish dying, or to say where it is.
_GRACE_SECONDS = 2

_START = (
    "import sys; sys.path[:] = sys.argv[6:]; from errbridge._process.worker import main;"
    "files = [int(word) for word in sys.argv[1:6]]; del sys.argv[1:]; main(*files)"
)


class Died(Exception):
    pass


class TimedOut(Exception):
    pass


class _Child:
    """A process and its group. Unlike `Popen`, it never takes a lost exit status for 0."""

    def __init__(self, popen: "subprocess.Popen[bytes]") -> None:
        self.pid = popen.pid
        #: As `Popen.returncode`, but None also where SIGCHLD is ignored, or another took it.
        self.status: int | None = None
        self._has_ended = False
        self._parent = os.getpid()
        popen.returncode = 0  # So that `subprocess` never waits for it.

    def has_ended(self, *, wait: bool = False) -> bool:
        if not self._has_ended:
            try:
                pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
            except ChildProcessError:
                self._has_ended = True
            else:
                if pid:
                    self._has_ended, self.status = True, os.waitstatus_to_exitcode(status)
        return self._has_ended

    def kill(self) -> None:
        # The number of one that has ended may be another's by now. The lifeline ends its group.
        if os.getpid() == self._parent and not (self._has_ended and lifeline.IS_KERNELS):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)


def _socket_pair() -> list[int]:
    return [end.detach() for end in socket.socketpair()]


class Process:
    def __init__(self) -> None:
        self._stderr_tail = b""
        self._stderr_text = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        with _starting, contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            self._surroundings = Surroundings()
            ours.callback(self._surroundings.close)
            ends = []
            for make_pair in (_socket_pair, _socket_pair, os.pipe):
                our_end, their_end = map(above_standard_streams, make_pair())
                ours.callback(os.close, our_end)
                theirs.callback(os.close, their_end)
                ends += [our_end, their_end]
            our_channel, channel, our_lifeline, their_lifeline, self._stderr, stderr = ends
            self._channel = socket.socket(fileno=our_channel)
            ours.callback(self._channel.detach)
            self._evidence = Evidence.create()
            ours.callback(self._evidence.close)
            files = (channel, their_lifeline, *self._evidence)
            flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
            command = [sys.executable, *flags, "-c", _START, *map(str, files)]
            self._child = _Child(
                subprocess.Popen(
                    [*command, *import_path()],
                    stdin=subprocess.DEVNULL,
                    stderr=stderr,
                    pass_fds=files,
                    start_new_session=True,
                )
            )
            lifeline.hold_in_parent(our_lifeline, self._child.pid)
            self._files = ours.pop_all()
            self.stop = weakref.finalize(self, _stop, self._child, self._files)
            _living.add(self)
        self._channel.setblocking(False)
        os.set_blocking(self._stderr, False)
        self._poll = select.poll()
        self._poll.register(self._stderr, select.POLLIN)
        self._poll.register(self._channel, select.POLLIN)

    @property
    def status(self) -> int | None:
        return self._child.status

    def is_alive(self) -> bool:
        return self.stop.alive and not self._child.has_ended()

    def kill(self) -> None:
        """Unlike `stop`, this leaves the files to a call that is under way."""
        self._child.kill()

    def call(self, request: bytes, deadline: float) -> bytearray:
        """Sends a call, after whatever has changed around it, and waits for the reply."""
        self._stderr_tail = b""
        self._send(pickle.dumps(self._surroundings.changes()), request, deadline=deadline)
        return self.receive(deadline)

    def _send(self, *parts: bytes, deadline: float) -> None:
        rest = memoryview(b"".join([wire.HEADER.pack(sum(map(len, parts))), *parts]))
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
            if self._child.has_ended():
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
            sys.stderr.write(self._stderr_text.decode(chunk))
        return chunk

    def examine(self, *, timed_out: bool) -> Remains:
        """Ends the worker, and gathers what it left."""
        try:
            self._wait_for_last_words(timed_out)
            self._child.kill()
            self._child.has_ended(wait=True)
            self._forward_stderr()
            remains = Remains.read(self._evidence)
        finally:
            self.stop()
        remains.stderr = self._stderr_tail.decode(errors="backslashreplace")
        return remains

    def _wait_for_last_words(self, timed_out: bool) -> None:
        """Waits for its death, or for the stacks of one that is stuck."""
        if timed_out:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._child.pid, DUMP_SIGNAL)
        deadline = time.monotonic() + _GRACE_SECONDS
        size = 0
        while not self._child.has_ended() and time.monotonic() < deadline:
            time.sleep(0.02 if timed_out else 0.001)
            before, size = size, os.fstat(self._evidence.stacks).st_size
            if timed_out and size == before > 0:
                return


def _stop(child: _Child, files: contextlib.ExitStack) -> None:
    with files:
        if not child.has_ended() or not lifeline.IS_KERNELS:
            child.kill()
        child.has_ended(wait=True)


_living: "weakref.WeakSet[Process]" = weakref.WeakSet()
# A fork waits for a worker's start. Otherwise its child would hold files that it knows nothing of.
_starting = threading.RLock()


def _disown() -> None:
    """A forked child must neither use its parent's workers nor keep them alive."""
    for process in list(_living):
        if process.stop.detach():
            process._files.close()
    _starting.release()


os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_disown
)
