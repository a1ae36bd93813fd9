"""Reads the user's variables and containers, and runs none of their code."""

import inspect
import itertools
import json
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

_LONGEST_KEY = 80
_SPARE_ITEMS, _SPARE_OBJECTS = 64, 4000
_OPAQUE = (type, ModuleType, FunctionType, str, int, float)
_CONTAINERS = (list, tuple, dict)


def subscript(key: object) -> str | None:
    """A key as it is written in a name, such as `["wv"]`, if it is a short string or an integer."""
    if type(key) is int and key.bit_length() < 64:
        return f"[{key}]"
    if type(key) is str and len(key) <= _LONGEST_KEY and key.isprintable() and "`" not in key:
        return f"[{json.dumps(key, ensure_ascii=False)}]"
    return None


def variables(frame: FrameType) -> dict[str, object]:
    """The local variables of a running frame."""
    live = frame.f_locals
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return live if type(live) is dict else {}
    found = dict(live)
    # Before Python 3.13 the frame now holds a copy, in which a variable would outlive its `del`.
    # It is left to whoever else may be reading it: a debugger, or a caller of `locals()`.
    is_copy = type(live) is dict and sys.getrefcount(live) == 3
    if is_copy and sys.gettrace() is None and sys.getprofile() is None:
        code = frame.f_code
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            live.pop(name, None)
    return found


def reachable(
    frames: Iterable[FrameType], most: int, opaque: tuple[type, ...]
) -> Iterator[tuple[str, Any]]:
    """The objects that the frames' variables lead to, each with a short way to write it.

    It looks inside lists, tuples, dictionaries and instances, except those of the `opaque` classes.
    The caller wants `most` of them at most, and the search ends after a few times as many.
    """
    width, limit = most + _SPARE_ITEMS, 4 * most + _SPARE_OBJECTS
    roots = [
        (name, value)
        for frame in frames
        for name, value in list(variables(frame).items())
        if type(name) is str and name.isidentifier() and not name.startswith("__")
    ]
    # A loop leaves its variable on the last item, which is still better called `layers[11]`.
    roots.sort(key=lambda root: not issubclass(type(root[1]), _CONTAINERS))
    pending: deque[tuple[str, Any]] = deque()
    for name, value in roots:
        is_container = issubclass(type(value), _CONTAINERS)
        pending += (
            _parts(name, value, width) if is_container and len(pending) < limit else [(name, value)]
        )
    seen: dict[int, object] = {}
    while pending and len(seen) < limit:
        path, value = pending.popleft()
        if id(value) not in seen:
            seen[id(value)] = value
            yield path, value
            if len(pending) < limit and not issubclass(type(value), _OPAQUE + opaque):
                pending += _parts(path, value, width)


def _parts(path: str, value: Any, limit: int) -> list[tuple[str, object]]:
    cls = type(value)
    base: Any = next((base for base in _CONTAINERS if issubclass(cls, base)), None)
    if base is None:
        return [(f"{path}.{name}", part) for name, part in _attributes(value, limit)]
    pairs = dict.items(value) if base is dict else enumerate(base.__iter__(value))
    return [
        (path + step, part)
        for key, part in list(itertools.islice(pairs, limit))
        if not issubclass(type(part), _OPAQUE) and (step := subscript(key))
    ]


def _attributes(value: object, limit: int) -> Iterator[tuple[str, object]]:
    """What an instance stores in its dictionary and its slots."""
    for cls in type.__dict__["__mro__"].__get__(type(value)):
        members = type.__dict__["__dict__"].__get__(cls)
        if type(members.get("__dict__")) is GetSetDescriptorType:
            stored = list(itertools.islice(dict.items(members["__dict__"].__get__(value)), limit))
            yield from (item for item in stored if type(item[0]) is str and item[0].isidentifier())
        for name, member in list(members.items()) if "__slots__" in members else ():
            try:
                if type(member) is MemberDescriptorType:
                    yield name, member.__get__(value)
            except AttributeError:  # The slot is empty.
                continue
