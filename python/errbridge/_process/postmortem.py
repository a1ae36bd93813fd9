"""Turns what a dead worker left into an error."""

import linecache
import re
import signal
from typing import NamedTuple

from errbridge import Error, Label, errors

_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U([0-9a-f]{8}))")
_SHOWN_FRAMES = 5
_SHOWN_STDERR_LINES = 10


class Remains(NamedTuple):
    returncode: int
    breadcrumbs: list[str]
    stacks: bytes  # As faulthandler writes them.
    stderr: bytes


def _frames(stacks: bytes) -> list[tuple[str, int, str]]:
    """The frames of the thread that faulted, or else of the main one, innermost first."""
    text = _ESCAPE.sub(
        lambda m: chr(int(m[1] or m[2] or m[3], 16)), stacks.decode(errors="replace")
    )
    threads = [block for block in text.split("\n\n") if _FRAME.search(block)]
    current = [block for block in threads if "Current thread" in block]
    frames = []
    for file, line, function in _FRAME.findall((current or threads or [""])[-1]):
        if file.endswith("errbridge/_process/worker.py"):
            break
        frames.append((file, int(line), function))
    return frames


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def explain(remains: Remains, function: str, timeout: float | None = None) -> Error:
    frames = _frames(remains.stacks)
    stack = [f"{file}:{line} in {name}" for file, line, name in frames]
    stderr = remains.stderr.decode(errors="backslashreplace")
    evidence = (stack, remains.breadcrumbs, stderr)
    error: Error
    if timeout is not None:
        error = errors.worker_timed_out(function, timeout, *evidence)
    elif remains.returncode >= 0:
        error = errors.worker_exited(function, remains.returncode, *evidence)
    else:
        error = errors.worker_crashed(function, _signal_name(-remains.returncode), *evidence)
        if -remains.returncode == signal.SIGKILL:
            error.with_context("the system sends SIGKILL when it runs out of memory")
    for crumb in remains.breadcrumbs:
        error.with_context(f"while {crumb}")
    if frames:
        file, line, name = frames[0]
        linecache.checkcache(file)
        # The worker's "<string>" and the like are not ours.
        text = "" if file.startswith("<") else linecache.getline(file, line).rstrip()
        error.with_label(Label(file, line, text=text, note=f"`{name}` was here"))
    for caller in stack[1:_SHOWN_FRAMES]:
        error.with_context(f"called from {caller}")
    if lines := stderr.strip().splitlines()[-_SHOWN_STDERR_LINES:]:
        error.with_context("\n".join(["the worker's stderr ends:", *lines]))
    return error
