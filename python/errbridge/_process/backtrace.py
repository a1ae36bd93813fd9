"""The native frames of a crash, as its report shows them."""

import itertools
import os
import re
import sys
from collections.abc import Iterator

from errbridge._bridge.record import NativeFrame
from errbridge._bridge.text import count

_SHOWN_INNER = 22
_SHOWN_OUTER = 8
_SHOWN_NAME = 160

_RUNTIME = re.compile(r"(lib(c|m|pthread|dl|gcc_s|stdc\+\+|c\+\+|c\+\+abi|asan)|ld)[.-]|\[vdso")
_GO_BETWEEN = re.compile(r"libffi|libgomp|_ctypes\.|_cffi_backend\.")
_OTHERS_HEADER = re.compile(
    r"/include/(c\+\+|pybind11|nanobind|python3[^/]*)/|^/usr/(include|lib)/"
)
_BINDING = re.compile(r"/include/(pybind11|nanobind|errbridge/python)/|/nanobind/src/")


def _is_interpreter(frame: NativeFrame) -> bool:
    is_library = os.path.basename(frame.library).startswith("libpython3")
    return is_library or frame.library == os.path.realpath(sys.executable)


def _is_runtime(frame: NativeFrame) -> bool:
    """Whether it is in the C or C++ runtime, where a crash is nearly always its caller's fault."""
    # Our terminate handler, which the runtime calls, keeps its frame in a build with no tail calls.
    is_handler = frame.file.endswith("csrc/crash/uncaught.cpp")
    return is_handler or _RUNTIME.match(os.path.basename(frame.library)) is not None


def above_interpreter(frames: list[NativeFrame]) -> list[NativeFrame]:
    """The frames down to where the interpreter called native code. The Python frames go on."""
    left_interpreter = False
    for index, frame in enumerate(frames):
        if not _is_interpreter(frame):
            left_interpreter |= not _is_runtime(frame)
        elif left_interpreter or frame.function.startswith("_PyEval_EvalFrame"):
            return frames[: index or 1]
    return frames


def suspects(frames: list[NativeFrame]) -> list[NativeFrame]:
    """The frames in which the mistake may be, and not those that only passed a call on."""
    return [
        frame
        for frame in frames
        if not (_is_interpreter(frame) or _is_runtime(frame))
        and not _GO_BETWEEN.match(os.path.basename(frame.library))
        and not _OTHERS_HEADER.search(frame.file)
    ]


def lines(frames: list[NativeFrame]) -> list[str]:
    """A line for each frame, less recursion, plumbing and a long stack's middle."""
    shown = list(_collapsed(frames))
    # Of the runtime's way to an abort, only the function that the program called says anything.
    runtime = list(itertools.takewhile(_is_runtime, frames))
    called = max((index for index, frame in enumerate(runtime) if frame.function), default=0)
    if called > 1 and len(runtime) < len(frames):
        shown = [f"... {called} frames of the C or C++ runtime", *_collapsed(frames[called:])]
    if (left := len(shown) - _SHOWN_INNER - _SHOWN_OUTER) > 1:
        shown[_SHOWN_INNER:-_SHOWN_OUTER] = [f"... {count(left, 'line')} left out"]
    return shown


def _only_binds(frame: NativeFrame) -> bool:
    return bool(_BINDING.search(frame.file) or _OTHERS_HEADER.search(frame.file))


def _collapsed(frames: list[NativeFrame]) -> Iterator[str]:
    """The binding code between a function and its caller is one line, unless it is what crashed."""
    for index, (binds, group) in enumerate(itertools.groupby(frames, _only_binds)):
        run = list(group)
        if binds and index and len(run) > 1 and any(_BINDING.search(f.file) for f in run):
            yield f"... {len(run)} frames of binding code"
        else:
            yield from _without_recursion(run)


def _without_recursion(frames: list[NativeFrame]) -> Iterator[str]:
    # An inlined call has the offset of its caller, so that a place is a group of frames.
    by_offset = itertools.groupby(frames, lambda frame: (frame.library, frame.offset))
    for _, group in by_offset:
        place = list(group)
        distinct = list(dict.fromkeys(place))
        yield from map(_line, distinct)
        if len(place) > len(distinct):
            yield "... which calls itself"


def name_of(frame: NativeFrame) -> str:
    """The frame's function. A template's name can fill a screen, so it is cut."""
    name = frame.function
    return name if len(name) <= _SHOWN_NAME else name[:_SHOWN_NAME] + "..."


def short_name_of(frame: NativeFrame) -> str:
    """The frame's function without its parameters, unless it is a lambda's or an operator's."""
    name = frame.function.partition("(")[0]
    is_plain = re.fullmatch(r"[\w:~]+", name) and not re.search("operator|{lambda", frame.function)
    return name if is_plain else name_of(frame)


def _line(frame: NativeFrame) -> str:
    place = f"{os.path.basename(frame.library)}+{frame.offset:#x}"
    source = f" at {os.path.normpath(frame.file)}:{frame.line}" if frame.line else ""
    return f"{name_of(frame)}{source} ({place})" if frame.function else place + source
