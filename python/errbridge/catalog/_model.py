"""A catalog as plain data, and the field types with their spelling in each language."""

import dataclasses
from typing import NamedTuple

from errbridge._bridge.classes import KINDS
from errbridge.catalog._source import Place

BUILTIN_NAMESPACE = "errbridge"
BASE_CLASS = "Error"

# What an example can need, besides a Python module. A test then stands in for running it.
NEEDS = {"extension": "a C++ extension", "gpu": "a GPU", "ranks": "several ranks"}


class Spelling(NamedTuple):
    cpp: str
    python: str


FIELD_TYPES = {
    "int": Spelling("Int", "int"),
    "float": Spelling("Float", "float"),
    "bool": Spelling("Bool", "bool"),
    "str": Spelling("Str", "str"),
    "bytes": Spelling("Bytes", "int"),
    "tensor": Spelling("Tensor", "str"),
    "axis": Spelling(
        "Axis", "tuple[str, int] | tuple[str, int, str | None] | _abc.Mapping[str, object]"
    ),
    "dtype": Spelling("DType", "str"),
    "shape": Spelling("Shape", "_abc.Sequence[int | str]"),
    "device": Spelling("Device", "str"),
    "version": Spelling("Version", "str | _abc.Sequence[int]"),
}


class Field(NamedTuple):
    name: str
    element: str  # a key of FIELD_TYPES
    is_list: bool
    optional: bool

    @property
    def type(self) -> str:
        """The type as a catalog writes it."""
        return (f"list[{self.element}]" if self.is_list else self.element) + "?" * self.optional


class ErrorClass(NamedTuple):
    name: str
    base: str
    doc: str
    place: Place


class Entry(NamedTuple):
    name: str
    component: str
    place: Place
    class_name: str
    fields: tuple[Field, ...]
    message: str
    help: str
    fatal: bool
    free_text: bool  # a page for a kind's own code, which has no constructor
    explanation: str
    failing: str
    fixed: str
    needs: tuple[str, ...]
    cpp: str
    tested_by: str
    varies: tuple[str, ...]


@dataclasses.dataclass
class Catalog:
    place: Place
    namespace: str = ""
    python_module: str = ""
    docs_url: str = ""
    root_class: str = ""
    components: list[str] = dataclasses.field(default_factory=list)
    classes: dict[str, ErrorClass] = dataclasses.field(default_factory=dict)
    entries: dict[str, Entry] = dataclasses.field(default_factory=dict)

    @property
    def is_builtin(self) -> bool:
        return self.namespace == BUILTIN_NAMESPACE

    def code(self, entry: Entry) -> str:
        return f"{self.namespace}.{entry.name}"

    def url(self, entry: Entry) -> str:
        return self.docs_url.format(name=entry.name, code=self.code(entry))

    def base(self, class_name: str) -> str | None:
        """The next class up, leaving aside the root class and Python's own exceptions."""
        if class_name in self.classes:
            return self.classes[class_name].base
        if class_name in KINDS:
            return KINDS[class_name].base
        return BASE_CLASS if class_name == self.root_class else None

    def lineage(self, class_name: str) -> list[str]:
        """A class and those above it, nearest first. It stops short of repeating itself."""
        names = [class_name]
        while (base := self.base(names[-1])) is not None and base not in names:
            names.append(base)
        return names

    def kind(self, entry: Entry) -> str:
        """The enumerator of `eb::Kind`."""
        return next(
            KINDS[name].enumerator for name in self.lineage(entry.class_name) if name in KINDS
        )

    def local_name(self, class_name: str) -> str:
        """The name under which the generated module holds a class."""
        return self.root_class if self.root_class and class_name == BASE_CLASS else class_name

    def qualified_name(self, class_name: str) -> str:
        """The class as a traceback prints it."""
        if class_name in KINDS and not self.root_class:
            return f"errbridge.{class_name}"
        return f"{self.python_module}.{self.local_name(class_name)}"
