"""The paths within PyTorch modules, as `named_parameters` would give them."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from errbridge._diagnosis import reading
from errbridge._diagnosis.frames import Step, is_library
from errbridge._diagnosis.holders import Holders


class Models:
    """The modules that are running, and those that the user's frames hold. Each is walked once."""

    def __init__(self, steps: Sequence[Step], holders: Holders) -> None:
        self._holders = holders
        #: The frames that run a module's method, innermost first.
        self.running = [step for step in steps if reading.is_torch_module(step.receiver)]
        self._modules: dict[int, Any] = {}
        self._parents: dict[int, tuple[Any, str]] = {}
        self._owners: dict[int, tuple[Any, str]] = {}
        for root in (*(step.receiver for step in reversed(self.running)), *holders.modules):
            self._walk(root)

    def _walk(self, root: Any) -> None:
        waiting: list[tuple[Any, Any, str]] = [(root, None, "")]
        while waiting:
            module, parent, name = waiting.pop()
            is_new = id(module) not in self._modules
            # A module that was walked as a root may turn out to be part of a larger one.
            is_orphan = parent is not None and id(module) not in self._parents
            if is_orphan and (is_new or self.root(parent) is not module):
                self._parents[id(module)] = (parent, name)
            if is_new:
                self._modules[id(module)] = module
                for key, tensor in _tensors_of(module):
                    self._owners.setdefault(id(tensor), (module, key))
                children = reading.torch_table(module, "_modules")
                waiting += [
                    (c, module, key) for key, c in reversed(children.items()) if c is not None
                ]

    def root(self, module: Any) -> Any:
        while id(module) in self._parents:
            module = self._parents[id(module)][0]
        return module

    @functools.cached_property
    def layers(self) -> list[Any]:
        """Every module of the outermost one that is running."""
        waiting = [step.receiver for step in self.running[-1:]]
        found = {}
        while waiting:
            if (module := waiting.pop()) is not None and id(module) not in found:
                found[id(module)] = module
                waiting += reversed(reading.torch_table(module, "_modules").values())
        return list(found.values())

    def module_path(self, module: Any) -> str | None:
        """A module's path. It is empty for a model that has no name."""
        if id(module) not in self._modules:
            return None
        names = []
        while id(module) in self._parents:
            module, name = self._parents[id(module)]
            names.append(name)
        if not self.goes_by_keys(module):
            names.append(self.variable(module))
        return ".".join(filter(None, reversed(names)))

    def variable(self, root: Any) -> str:
        """The user's name for a whole model, or an empty string."""
        return self._holders.variable(root) or self._holders.path(root) or ""

    def goes_by_keys(self, root: Any) -> bool:
        """Whether this is a library's model that is running. Its checkpoints name its tensors."""
        origin = reading.class_module(root)
        if not is_library(origin) or origin == "torch.nn.modules.container":
            return False
        children = reading.torch_table(root, "_modules").values()
        is_running = bool(self.running) and self.root(self.running[0].receiver) is root
        return is_running and any(reading.torch_table(child, "_modules") for child in children)

    def tensor_path(self, tensor: object, owner: object = None) -> str | None:
        """The path of a parameter or buffer. A tied one goes by `owner`, or by what is running."""
        if id(tensor) not in self._owners:
            return None
        near = (owner, *(step.receiver for step in self.running[:1]))
        places = (
            (module, key)
            for module in near
            if id(module) in self._modules
            for key, each in _tensors_of(module)
            if each is tensor
        )
        module, key = next(places, self._owners[id(tensor)])
        return f"{self.module_path(module)}.{key}".removeprefix(".")


def _tensors_of(module: object) -> Iterator[tuple[str, object]]:
    for table in ("_parameters", "_buffers"):
        yield from (
            pair for pair in reading.torch_table(module, table).items() if pair[1] is not None
        )
