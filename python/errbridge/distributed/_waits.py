"""Tells from a thread's innermost Python frame whether it waits for another rank."""

import dis
import functools
import sys
from types import CodeType

import torch.distributed as dist

from errbridge.distributed import _hooks


@functools.lru_cache(maxsize=256)
def _lines_that_wait(code: CodeType) -> set[int | None]:
    found = (each for each in dis.get_instructions(code) if each.argval == "wait")
    return {each.positions.lineno for each in found if each.positions}


def is_waiting(thread: int) -> bool:
    """Whether a thread is in `torch.distributed`, or in a native `wait`, as of a `Work`."""
    frame = sys._current_frames().get(thread)
    if frame is None:
        return False
    code = frame.f_code
    return frame.f_globals.get("__name__") in (dist.barrier.__module__, _hooks.__name__) or (
        "wait" in code.co_names and frame.f_lineno in _lines_that_wait(code)
    )


def is_in_backward(thread: int) -> bool:
    """Whether a thread is in a backward pass, at whose end DDP waits for its collectives."""
    frame = sys._current_frames().get(thread)
    return frame is not None and frame.f_globals.get("__name__", "").startswith("torch.autograd")
