"""Writes the types of `fields`, which only a type checker reads.

A class knows the fields of every entry that it catches. One that some of them lack is not required,
and one that they type differently has the union of those types.
"""

from collections import Counter, defaultdict

from errbridge.catalog._layout import LocalClass, ancestors_first
from errbridge.catalog._model import FIELD_TYPES, Catalog, Entry

AXIS = "_Axis = _TypedDict('_Axis', {'tensor': str, 'index': int, 'name': str | None})"


def caught(catalog: Catalog, classes: list[LocalClass]) -> dict[str, list[Entry]]:
    """The entries that each of the module's classes catches, for those that catch any."""
    bases = {local.name: [base for base in local.bases if "." not in base] for local in classes}
    found = defaultdict(list)
    for entry in catalog.entries.values():
        if not entry.free_text:
            for name in ancestors_first([catalog.local_name(entry.class_name)], bases.__getitem__):
                found[name].append(entry)
    return dict(found)


def members(entries: list[Entry]) -> dict[str, str]:
    """The items of the `TypedDict` that fits the fields of all these entries."""
    types: dict[str, dict[str, None]] = defaultdict(dict)
    certain: Counter[str] = Counter()
    for entry in entries:
        for field in entry.fields:
            stored = FIELD_TYPES[field.element].stored
            types[field.name][f"list[{stored}]" if field.is_list else stored] = None
            certain[field.name] += not field.optional
    unions = {name: " | ".join(choices) for name, choices in types.items()}
    return {
        name: union if certain[name] == len(entries) else f"_NotRequired[{union}]"
        for name, union in unions.items()
    }
