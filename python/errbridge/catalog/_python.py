"""Writes a catalog's Python module: its classes, and a constructor for each entry.

A catalog's text appears only through `ascii`, so it is always one harmless literal.
"""

import re

from errbridge._bridge.classes import KINDS
from errbridge.catalog._model import BASE_CLASS, FIELD_TYPES, Catalog, Entry, Field
from errbridge.catalog._output import BANNER

# The built-in names in annotations that an entry can also have. C++ forbids the others.
_SHADOWABLE = ("object", "str", "tuple")


def _class_names(catalog: Catalog) -> list[str]:
    """The classes that the module holds, each after its bases."""
    used = [*catalog.classes, *(e.class_name for e in catalog.entries.values() if not e.free_text)]
    names = [catalog.root_class] if catalog.root_class else []
    for name in dict.fromkeys(used):
        for ancestor in reversed(catalog.lineage(name)):
            if ancestor not in KINDS or catalog.root_class or ancestor == name:
                names.append(catalog.local_name(ancestor))
    return list(dict.fromkeys(names))


def _class(catalog: Catalog, name: str) -> str:
    base = catalog.local_name(catalog.base(name) or BASE_CLASS)
    if name == catalog.root_class:
        bases, doc = f"_errbridge.{BASE_CLASS}", f"The base of every error of {catalog.namespace}."
    elif name in catalog.classes:
        bases = f"_errbridge.{base}" if base in KINDS and not catalog.root_class else base
        doc = catalog.classes[name].doc
    elif catalog.root_class:
        bases, doc = f"_errbridge.{name}, {base}", f"An errbridge.{name} of {catalog.namespace}."
    else:
        return f"{name} = _errbridge.{name}\n"
    return f"class {name}({bases}):\n    {doc!a}\n"


def _annotation(field: Field) -> str:
    spelling = FIELD_TYPES[field.element].python
    if field.is_list:
        spelling = f"_abc.Sequence[{spelling}]"
    return f"{spelling} | None = None" if field.optional else spelling


def _constructor(catalog: Catalog, entry: Entry, shadowed: bool) -> str:
    parameters = []
    for field in entry.fields:
        annotation = _annotation(field)
        if shadowed:
            annotation = re.sub(rf"\b({'|'.join(_SHADOWABLE)})\b", r"_builtins.\1", annotation)
        parameters.append(f"{field.name}: {annotation}")
    values = "".join(f"({f.name!a}, {f.type!a}, {f.name}), " for f in entry.fields).rstrip()
    options = f"        docs_url={catalog.url(entry)!a},\n" if catalog.docs_url else ""
    options += "        fatal=True,\n" if entry.fatal else ""
    class_name = catalog.local_name(entry.class_name)
    return f"""\
def {entry.name}({", ".join(parameters)}) -> {class_name}:
    {entry.message!a}
    return _v1.make_error(
        {class_name},
        {catalog.code(entry)!a},
        {entry.message!a},
        {entry.help!a},
        ({values}),
{options}    )
"""


def module(catalog: Catalog) -> str:
    classes = _class_names(catalog)
    entries = [entry for entry in catalog.entries.values() if not entry.free_text]
    shadowed = any(name in catalog.entries for name in _SHADOWABLE)
    imports = "import builtins as _builtins\n" if shadowed else ""
    exports = "".join(f"    {name!a},\n" for name in [*classes, *(e.name for e in entries)])
    head = f'''\
# {BANNER}
# ruff: noqa
# fmt: off
"""The errors of {catalog.namespace}. Each function returns an exception, for you to raise."""

from __future__ import annotations as _annotations

{imports}import collections.abc as _abc

import errbridge as _errbridge
import errbridge._v1 as _v1

__all__{"" if exports else ": list[str]"} = [
{exports}]

_v1.claim_namespace({catalog.namespace!a}, __name__)
'''
    return "\n\n".join(
        [
            head,
            *(_class(catalog, name) for name in classes),
            *(_constructor(catalog, entry, shadowed) for entry in entries),
        ]
    )
