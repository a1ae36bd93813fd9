"""Finds an object among the user's variables, and the containers and attributes that they hold."""

import inspect
import itertools
import types
from collections.abc import Iterator, Sequence
from typing import Any

from errbridge._diagnosis import arrays, reading
from errbridge._diagnosis.frames import Step, is_library
from errbridge._diagnosis.operands import subscript

# The search is for a better name only, so it gives up early on a program's bulk data.
_MAX_VISITS = 2000
_MAX_VISITS_OF_A_VARIABLE = 1000
_MAX_DEPTH = 8
#: How many visits in a row may find no array before the rest of a holder is taken to be alike.
_MAX_FRUITLESS = 40
#: These hold no arrays, or hold the whole program. They are told by identity, as a hash is code.
_BARREN = {id(cls) for cls in (
    str, bytes, int, float, bool, type(None), type, types.ModuleType, types.FunctionType,
)}  # fmt: skip


class Holders:
    """Who holds each object that the user's frames reach. PyTorch modules are not entered."""

    def __init__(self, steps: Sequence[Step]) -> None:
        #: The PyTorch modules that were found.
        self.modules: list[Any] = []
        self._variables: dict[int, str] = {}
        self._parents: dict[int, tuple[int, str]] = {}
        # Each object, so that its `id` is not used again, and whether it leads to an array.
        self._seen: dict[int, tuple[object, bool]] = {}
        self._visits = self._limit = 0
        users = [step for step in reversed(steps) if step.is_users]
        # A running function's variables say more about this call than the globals around it.
        for step in sorted(users, key=lambda step: step.variables is step.frame.f_globals):
            for name, value in _variables_of(step):
                self._limit = min(self._visits + _MAX_VISITS_OF_A_VARIABLE, _MAX_VISITS)
                if self._visit(value, 0) and name != "self":
                    self._variables.setdefault(id(value), name)

    def _visit(self, value: object, depth: int) -> bool:
        """Whether a value is an array or a module, or holds one."""
        if id(type(value)) in _BARREN:
            return False
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, False)
            if is_module := reading.is_torch_module(value):
                self.modules.append(value)
            if is_module or arrays.is_array(value) or self._enter(value, depth):
                self._seen[id(value)] = (value, True)
        return self._seen[id(value)][1]

    def _enter(self, holder: object, depth: int) -> bool:
        is_fruitful, last_found = False, self._visits
        for path, value in _members_of(holder) if depth < _MAX_DEPTH else ():
            self._visits += 1
            if self._visits > self._limit or self._visits > last_found + _MAX_FRUITLESS:
                break
            if self._visit(value, depth + 1):
                is_fruitful, last_found = True, self._visits
                if not self._holds(value, holder):
                    self._parents.setdefault(id(value), (id(holder), path))
        return is_fruitful

    def _holds(self, outer: object, inner: object) -> bool:
        key = id(inner)
        while key != id(outer) and key in self._parents:
            key = self._parents[key][0]
        return key == id(outer)

    def variable(self, value: object) -> str | None:
        """The outermost variable that holds an object itself."""
        return self._variables.get(id(value))

    def path(self, value: object) -> str | None:
        """The longest way from a variable to an object, such as `model.layers[7].w`."""
        key, tail = id(value), ""
        found = self._variables.get(key)
        while key in self._parents:
            key, step = self._parents[key]
            tail = step + tail
            if key in self._variables:
                found = self._variables[key] + tail
        return found


def _variables_of(step: Step) -> Iterator[tuple[str, object]]:
    """A frame's own variables, and the globals that its code mentions."""
    found = {name: dict.get(step.frame.f_globals, name) for name in step.code.co_names}
    # `args[0]` in some wrapper is nobody's name for anything.
    signature = inspect.getargs(step.code)
    packed = (signature.varargs, signature.varkw)
    for name, value in (found | step.variables).items():
        # IPython keeps its history under names such as `_` and `_oh`.
        if (
            type(name) is str
            and name.isidentifier()
            and not name.startswith("_")
            and name not in packed
        ):
            yield name, value


def _members_of(holder: object) -> Iterator[tuple[str, object]]:
    module = reading.class_module(holder)
    if (table := reading.entries(holder)) is not None:
        for key, value in list(itertools.islice(dict.items(table), _MAX_VISITS_OF_A_VARIABLE)):
            yield (subscript(key), value) if reading.is_plain_key(key) else ("", None)
    elif type(holder) is types.SimpleNamespace or not is_library(module):
        for name in reading.field_names(holder):
            yield f".{name}", reading.attribute(holder, name)
    elif (values := reading.elements(holder)) is not None:
        yield from ((f"[{index}]", value) for index, value in enumerate(values))
