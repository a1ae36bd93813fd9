"""A catalog's pages as Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import errbridge
from errbridge._bridge.text import escape
from errbridge.catalog import _prose
from errbridge.catalog._model import STANDARD, Catalog, Entry, written
from errbridge.catalog._output import BANNER
from errbridge.catalog._plain import ancestors_of, backticks, kernel_sentence, needs_sentence, span

_HEAD = f"<!-- {BANNER} -->\n\n"


def _block(text: str, language: str = "text") -> str:
    fence = backticks(text, 3)
    return f"{fence}{language}\n{escape(text).strip(chr(10))}\n{fence}"


def _class_doc(catalog: Catalog, name: str) -> str:
    if name in catalog.classes:
        return catalog.classes[name].doc
    if name.startswith(STANDARD):
        return f"Catch these as Python's own `{written(name)}`."
    return (getattr(errbridge, name, errbridge.Error).__doc__ or "").partition("\n")[0]


def _file(entry: Entry) -> str:
    return "index-error.md" if entry.name == "index" else f"{entry.name}.md"


def _page(catalog: Catalog, entry: Entry, report: str | None) -> Iterator[str]:
    yield f"# `{catalog.code(entry)}`"
    bases = ", ".join(f"`{name}`" for name in ancestors_of(catalog, entry))
    yield f"Raised as `{catalog.qualified_name(entry.class_name)}`" + (
        f", which derives from {bases}." if bases else "."
    )
    yield _block(entry.message + (f"\nhelp: {entry.help}" if entry.help else ""))
    yield _prose.safe(entry.explanation)
    if entry.fields:
        rows = "".join(f"\n| `{field.name}` | `{field.type}` |" for field in entry.fields)
        yield f"| Field | Type |\n|---|---|{rows}"
    yield kernel_sentence(catalog, entry)
    if entry.failing or entry.cpp:
        yield "## Failing example"
        yield needs_sentence(entry)
        yield _block(entry.cpp, "cpp") if entry.cpp else ""
        yield _block(entry.failing, "python") if entry.failing else ""
        yield _block(report) if report else ""
    if entry.fixed:
        yield "## Fixed example"
        yield _block(entry.fixed, "python")


def _index(catalog: Catalog) -> Iterator[str]:
    yield f"# The errors of `{catalog.namespace}`"
    yield "`python -m errbridge explain CODE` shows any of these pages in a terminal."
    by_class: dict[str, list[Entry]] = defaultdict(list)
    for name in sorted(catalog.entries):
        by_class[catalog.entries[name].class_name].append(catalog.entries[name])
    for name in sorted(by_class, key=lambda name: catalog.lineage(name)[::-1]):
        yield f"## {catalog.local_name(name)}"
        yield _prose.safe(_class_doc(catalog, name))
        yield "\n".join(
            f"- [`{catalog.code(entry)}`]({_file(entry)}): {span(entry.message)}"
            for entry in by_class[name]
        )


def markdown(catalog: Catalog, reports: Mapping[str, str]) -> dict[str, str]:
    """Each page by its file's name. `reports` is what the failing examples printed."""
    pages = {"index.md": _index(catalog)}
    for entry in catalog.entries.values():
        pages[_file(entry)] = _page(catalog, entry, reports.get(entry.name))
    return {name: _HEAD + "\n\n".join(filter(None, parts)) + "\n" for name, parts in pages.items()}
