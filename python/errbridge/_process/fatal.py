"""Crash reports for this process itself.

A process that has crashed cannot be trusted to run Python. So it leaves the same evidence as a
worker does, and a new interpreter prints the report.
"""

import contextlib
import faulthandler
import fcntl
import os
import sys
import threading

from errbridge._process.evidence import HAS_HANDLER, Evidence, above_standard_streams, is_collected

_START = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from errbridge._process.reporter import main; main(sys.argv[2:])"
)
# A background job gets no standard input, so its pipe arrives as standard output.
_WAIT_FOR_CRASH = '(read -r first && exec "$@" "$first") <&1 >/dev/null &'
# Few programs have this many files open, and a higher number makes each fork slower.
_HIGH_DESCRIPTOR = 1000

_lock = threading.RLock()
_evidence: Evidence | None = None


def install() -> None:
    """From now on a crash prints a report, and the process then dies of the same signal.

    A second call does nothing, and nor does a call in a worker, whose parent makes the report.
    """
    global _evidence
    with _lock:
        if _evidence is not None or is_collected():
            return
        if HAS_HANDLER:
            _evidence = _watch()
            os.register_at_fork(after_in_child=_watch_forked_child)
        elif not faulthandler.is_enabled():  # It has one file, which the program has chosen.
            _evidence = _watch_from_outside()


def install_past_capture() -> None:
    """As `install`, but the report goes to what standard error is now.

    A test runner points it at a file during each test, and a crash leaves that file unread.
    """
    install()
    if HAS_HANDLER:
        from errbridge._process import _handler

        with contextlib.suppress(OSError):  # It is closed.
            _handler.report_to(above_standard_streams(os.dup(2)))


def _reporter(evidence: Evidence) -> list[str]:
    # In a frozen application `sys.executable` is the application, which must not start again.
    python = "" if getattr(sys, "frozen", False) else sys.executable or ""
    root = os.path.abspath(os.path.join(__file__, *[os.pardir] * 3))
    return [python, "-S", "-P", "-c", _START, root, *map(str, evidence)]


def _watch() -> Evidence:
    evidence = Evidence.create()
    evidence.collect_breadcrumbs()
    evidence.collect_stacks(_reporter(evidence))
    return evidence


def _watch_forked_child() -> None:
    """The child needs files of its own, or its crash would be mixed up with its parent's."""
    global _evidence, _lock
    _lock = threading.RLock()
    with contextlib.suppress(OSError):  # Without them it crashes as any process does.
        _evidence = _watch()


def _out_of_the_way(file: int) -> int:
    """Moves a descriptor to a number that the program's own files are the last to get.

    faulthandler writes to its number even after a program, such as a daemon, has closed it.
    """
    lowest = min(_HIGH_DESCRIPTOR, os.sysconf("SC_OPEN_MAX") - 1)
    with contextlib.suppress(OSError):
        file, low = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, lowest), file
        os.close(low)
    return file


def _watch_from_outside() -> Evidence:
    """With no handler to start the reporter, a shell waits for faulthandler to write to it."""
    import subprocess

    evidence = Evidence.create()
    evidence.collect_breadcrumbs()
    incoming, outgoing = map(above_standard_streams, os.pipe())
    outgoing = _out_of_the_way(outgoing)
    with open(incoming, "rb") as pipe:
        subprocess.run(
            ["/bin/sh", "-c", _WAIT_FOR_CRASH, "sh", *_reporter(evidence)],
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            pass_fds=evidence,
            start_new_session=True,
        )
    faulthandler.enable(outgoing)
    identity = os.fstat(outgoing)

    def leave_shell_to_parent() -> None:
        with contextlib.suppress(OSError):  # The program, or a fork before this one, has closed it.
            if os.path.samestat(os.fstat(outgoing), identity):
                os.close(outgoing)
                faulthandler.enable(2)

    os.register_at_fork(after_in_child=leave_shell_to_parent)
    return evidence
