"""Crash reports for this process itself.

A process that has crashed cannot be trusted to run Python. So it leaves the same evidence as a
worker does, and a new interpreter prints the report.
"""

import contextlib
import faulthandler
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


def _watch_from_outside() -> Evidence:
    """With no handler to start the reporter, a shell waits for faulthandler to write to it."""
    import subprocess

    evidence = Evidence.create()
    evidence.collect_breadcrumbs()
    incoming, outgoing = map(above_standard_streams, os.pipe())
    with open(incoming, "rb") as pipe:
        subprocess.run(
            ["/bin/sh", "-c", _WAIT_FOR_CRASH, "sh", *_reporter(evidence)],
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            pass_fds=evidence,
            start_new_session=True,
        )
    faulthandler.enable(outgoing)
    unclosed = [outgoing]

    def leave_shell_to_parent() -> None:
        if unclosed:  # A grandchild has nothing left to do.
            faulthandler.enable(2)
            os.close(unclosed.pop())

    os.register_at_fork(after_in_child=leave_shell_to_parent)
    return evidence
