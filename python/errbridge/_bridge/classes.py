"""Finds the class of an error: by its kind, in its catalog's module, or by its stored name."""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from errbridge._bridge.record import Carrier

C = TypeVar("C", bound=type[Carrier])


@dataclass(frozen=True)
class Kind:
    """A built-in class, and what stands for it in C++ and in codes."""

    cls: type[Carrier]
    number: int

    @property
    def enumerator(self) -> str:
        """The kind's name in `errbridge::Kind`."""
        return self.cls.__name__.removesuffix("Error") or "Generic"

    @property
    def code(self) -> str:
        """The code of a free-text error of this kind."""
        words = re.sub("(?<=[a-z])(?=[A-Z])", "_", self.cls.__name__.removesuffix("Error"))
        return f"errbridge.{words.lower() or 'error'}"

    @property
    def base(self) -> str | None:
        """The name of the built-in class that this one derives from."""
        return next((c.__name__ for c in self.cls.__bases__ if c.__name__ in KINDS), None)


#: By class name. `kinds` fills it.
KINDS: dict[str, Kind] = {}


def kind(number: int) -> Callable[[C], C]:
    """Declares a built-in class, with its number in `errbridge::Kind`."""

    def declare(cls: C) -> C:
        cls.__module__ = "errbridge"
        KINDS[cls.__name__] = Kind(cls, number)
        return cls

    return declare


def kind_of(cls: type[Carrier]) -> Kind:
    """The nearest kind that a class derives from."""
    names = (base.__name__ for base in cls.__mro__ if base.__module__ == "errbridge")
    return next((KINDS[name] for name in names if name in KINDS), KINDS["Error"])


def class_for(module: str, name: str, kind: str) -> type[Carrier]:
    """The catalog's class, or that of the kind if its module is missing or does not match."""
    base = KINDS.get(kind, KINDS["Error"]).cls
    try:
        found = getattr(importlib.import_module(module), name)
    except (MemoryError, RecursionError):
        raise
    except Exception as failure:
        if isinstance(failure, Carrier) and failure._record.code == "errbridge.namespace_conflict":
            raise
        return base
    if not isinstance(found, type) or not issubclass(found, Carrier):
        return base
    # A class with only standard bases has no kind of its own to contradict the status's.
    return found if issubclass(found, base) or not issubclass(found, KINDS["Error"].cls) else base


def qualified(cls: type) -> str:
    """The name under which a class is stored."""
    # multiprocessing runs the main script again, under another name.
    module = "__main__" if cls.__module__ == "__mp_main__" else cls.__module__
    return f"{module}.{cls.__qualname__}"


def error_classes(cls: type[Carrier]) -> list[type[Carrier]]:
    """An error's class and those of its bases that are errors too, nearest first."""
    root = KINDS["Error"].cls
    implied = root.__mro__[1:] if issubclass(cls, root) else (Carrier,)
    return [base for base in cls.__mro__ if issubclass(base, Carrier) and base not in implied]


def defined() -> dict[str, type[Carrier]]:
    """Every error class of this process, by stored name. Of two with one name, the later wins."""
    classes = Carrier.__subclasses__()
    for cls in classes:
        classes += cls.__subclasses__()
    return {qualified(cls): cls for cls in classes + [kind.cls for kind in KINDS.values()]}
