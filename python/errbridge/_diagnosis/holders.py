"""Finds an object among the user's variables, and the containers and attributes that they hold."""

import collections
import inspect
import itertools
import types
from collections.abc import Iterator, Sequence
from typing import Any

from errbridge._diagnosis import arrays, reading
from errbridge._diagnosis.frames import Step, is_library
from errbridge._diagnosis.operands import MAX_MEMBERS, subscript

#: How many members of containers and objects are looked at in all.
_MAX_OBJECTS = 5000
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
        self._seen: dict[int, object] = {}  # It also keeps each `id` from being used again.
        self._waiting: collections.deque[object] = collections.deque()
        users = [step for step in reversed(steps) if step.is_users]
        # A running function's variables say more about this call than the globals around it.
        for step in sorted(users, key=lambda step: step.variables is step.frame.f_globals):
            for name, value in _variables_of(step):
                self._visit(value)
                if name != "self":
                    self._variables.setdefault(id(value), name)
        members = itertools.islice(self._members(), _MAX_OBJECTS)
        links = [link for link in members if self._visit(link[2])]
        # Where objects hold each other, an attribute is the likelier to be the reference back.
        holding = set()
        for holder, path, value in sorted(links, key=lambda link: link[1].startswith(".")):
            holding.add(id(holder))
            if id(value) not in holding or not self._holds(value, holder):
                self._parents.setdefault(id(value), (id(holder), path))

    def _visit(self, value: object) -> bool:
        if id(type(value)) in _BARREN:
            return False
        if id(value) not in self._seen:
            self._seen[id(value)] = value
            if reading.is_torch_module(value):
                self.modules.append(value)
            elif not arrays.is_array(value):
                self._waiting.append(value)
        return True

    def _members(self) -> Iterator[tuple[object, str, object]]:
        while self._waiting:
            holder = self._waiting.popleft()
            for path, value in itertools.islice(_members_of(holder), MAX_MEMBERS):
                yield holder, path, value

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
        for key, value in list(itertools.islice(dict.items(table), MAX_MEMBERS)):
            yield (subscript(key), value) if reading.is_plain_key(key) else ("", None)
    elif type(holder) is types.SimpleNamespace or not is_library(module):
        for name in reading.field_names(holder):
            yield f".{name}", reading.attribute(holder, name)
    elif (values := reading.elements(holder)) is not None:
        yield from ((f"[{index}]", value) for index, value in enumerate(values))
