"""Passes a definition to the compiler as it is written, and collects its mistakes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from errbridge import Error, Label, _core, errors
from errbridge.fusion._values import Scalar, Tensor, Value, Vector
from errbridge.naming import CallSite, call_site
from errbridge.tensor import _settings
from errbridge.tensor._dtype import name_of

Argument = list[int | tuple[int]]


class Sources:
    """What the user called each value, and where. The compiler asks only when it has an error."""

    def __init__(self) -> None:
        self.sites: list[CallSite] = []
        self.names: dict[int, str] = {}
        self.indices: dict[int, int] = {}  # For the values that are one of several results.

    def __call__(self, value: int) -> tuple[str, CallSite]:
        site, name = self.sites[value], self.names.get(value)
        return (site.name(self.indices.get(value)) or "") if name is None else name, site

    def label(self, value: int, note: str) -> Label:
        name, site = self(value)
        return site.label(note, tensor=name)


def users_call() -> CallSite:
    """The innermost call from outside this package."""
    depth, frame = 2, sys._getframe(2)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    return call_site(depth)


def optional_dtype(dtype: object) -> str | None:
    name = None if dtype is None else name_of(dtype)
    return None if name == "null" else name


class Recorder:
    def __init__(self) -> None:
        self.sources = Sources()
        self.native = _core.Fusion(self.sources)
        self.mistakes: list[Error] = []
        self.is_open = False
        self.site = call_site()

    def __reduce__(self) -> NoReturn:
        raise errors.definition_pickled()

    def begin(self, action: str) -> None:
        """Starts one of the user's calls."""
        if not self.is_open:
            raise errors.definition_state(action, "outside the definition's `with` block")
        self.site = users_call()

    def attempt(self, action: Callable[[], object]) -> bool:
        """Runs part of that call. A mistake is kept, to be raised when the definition ends."""
        try:
            action()
        except Error as mistake:
            if mistake.code == "errbridge.program_size":
                raise
            here = self.site.label("in this call")
            if not any(label.line == here.line for label in mistake.labels):
                mistake.labels.insert(0, here)
            # Its traceback and context would keep the user's frames alive.
            mistake.__context__ = None
            self.mistakes.append(mistake.with_traceback(None))
            return False
        return True

    def add(self, add: Callable[..., None], *arguments: object, name: object = None) -> int:
        """Adds one value, which gets its ID even if it is refused."""
        value = len(self.sources.sites)
        if name is not None:
            self.sources.names[value] = _settings.text("name", name)
        self.sources.sites.append(self.site)
        try:
            add(*arguments)
        finally:
            if len(self.native) == value:
                self.sources.sites.pop()
                self.sources.names.pop(value, None)
        return value

    def value(self, define: Callable[[], object], index: int | None = None) -> Any:
        """The last value that `define` adds, or a stand-in whose uses are let be."""
        if not self.attempt(define):
            return self.faulty()
        value = len(self.sources.sites) - 1
        if index is not None:
            self.sources.indices[value] = index
        return (Scalar if self.native.is_scalar(value) else Tensor)(self, value)

    def faulty(self) -> Any:
        return Tensor(self, self.add(self.native.add_faulty))

    def operand(self, given: object) -> int:
        if not isinstance(given, Value):
            if isinstance(given, Vector | str) or hasattr(given, "__len__") or given is None:
                raise _settings.invalid(
                    "operand", given, "a tensor or scalar of this fusion, or a number"
                )
            return self.add(self.native.add_literal, given, None, name="")
        if given._recorder is not self:
            sources = given._recorder.sources
            error = errors.foreign_value(sources(given._id)[0])
            raise error.with_label(sources.label(given._id, "defined here"))
        return given._id

    def argument(self, name: str, given: object) -> Argument:
        """A list of integers, any of which may be a scalar of the program."""
        if isinstance(given, Vector) and given._is_faulty:
            return [(self.operand(given[0]),)]
        return [
            (self.operand(item),) if isinstance(item, Value) else _settings.integer(name, item)
            for item in _settings.items(name, given)
        ]

    def operation(
        self,
        kind: str,
        operands: Sequence[object],
        name: str | None = None,
        *,
        dtype: object = None,
        spelling: str | None = None,
        index: int | None = None,
        **arguments: object,
    ) -> Any:
        def define() -> None:
            ids = [self.operand(operand) for operand in _settings.items("tensors", operands)]
            if not ids:
                raise _settings.invalid("tensors", operands, "one tensor or more")
            lists = [self.argument(key, value) for key, value in arguments.items()]
            typed = optional_dtype(dtype)
            self.add(
                self.native.add_operation, kind, spelling or kind, ids, lists, typed, name=name
            )

        self.begin(spelling or kind)
        return self.value(define, index)
