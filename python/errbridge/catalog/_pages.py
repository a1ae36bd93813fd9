"""A catalog's pages: as Markdown, and as plain text for a terminal."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping

import errbridge
from errbridge._bridge.text import escape, one_line
from errbridge.catalog._model import NEEDS, STANDARD, Catalog, Entry, written
from errbridge.catalog._output import BANNER

_HEAD = f"<!-- {BANNER} -->\n\n"
_CODE_OR_TAG = re.compile(
    r"^(`{3,})[^\n`]*\n.*?^\1`*[ \t]*$|\\.|(?<!`)(`+)(?!`)(?:(?!\n\n).)*?(?<!`)\2(?!`)|(<)",
    re.S | re.M,
)


def _prose(text: str) -> str:
    """Markdown stays Markdown, but HTML outside code is shown and not obeyed."""
    return _CODE_OR_TAG.sub(lambda found: "&lt;" if found[3] else found[0], escape(text).strip())


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _block(text: str, language: str = "text") -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{escape(text).strip(chr(10))}\n{fence}"


def _span(text: str) -> str:
    ticks, pad = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{pad}{one_line(text)}{pad}{ticks}"


def _needs(entry: Entry) -> str:
    if not entry.needs:
        return ""
    needs = " and ".join(NEEDS.get(need, f"`{need}`") for need in entry.needs)
    return f"The example needs {needs}." + (
        f" {_span(entry.tested_by)} exercises it." if entry.tested_by else ""
    )


def _class_doc(catalog: Catalog, name: str) -> str:
    if name in catalog.classes:
        return catalog.classes[name].doc
    if name.startswith(STANDARD):
        return f"Catch these as Python's own `{written(name)}`."
    return (getattr(errbridge, name, errbridge.Error).__doc__ or "").partition("\n")[0]


def _ancestors(catalog: Catalog, entry: Entry) -> list[str]:
    """The classes above an entry's. For a standard class, the module has one derived from it."""
    lineage = catalog.lineage(entry.class_name)
    return [written(name) for name in lineage[not entry.class_name.startswith(STANDARD) :]]


def _file(entry: Entry) -> str:
    return "index-error.md" if entry.name == "index" else f"{entry.name}.md"


def _page(catalog: Catalog, entry: Entry, report: str | None) -> Iterator[str]:
    yield f"# `{catalog.code(entry)}`"
    bases = ", ".join(f"`{name}`" for name in _ancestors(catalog, entry))
    yield f"Raised as `{catalog.qualified_name(entry.class_name)}`" + (
        f", which derives from {bases}." if bases else "."
    )
    yield _block(entry.message + (f"\nhelp: {entry.help}" if entry.help else ""))
    yield _prose(entry.explanation)
    if entry.fields:
        rows = "".join(f"\n| `{field.name}` | `{field.type}` |" for field in entry.fields)
        yield f"| Field | Type |\n|---|---|{rows}"
    if entry.failing or entry.cpp:
        yield "## Failing example"
        yield _needs(entry)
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
        yield _prose(_class_doc(catalog, name))
        yield "\n".join(
            f"- [`{catalog.code(entry)}`]({_file(entry)}): {_span(entry.message)}"
            for entry in by_class[name]
        )


def markdown(catalog: Catalog, reports: Mapping[str, str]) -> dict[str, str]:
    """Each page by its file's name. `reports` is what the failing examples printed."""
    pages = {"index.md": _index(catalog)}
    for entry in catalog.entries.values():
        pages[_file(entry)] = _page(catalog, entry, reports.get(entry.name))
    return {name: _HEAD + "\n\n".join(filter(None, parts)) + "\n" for name, parts in pages.items()}


def plain(catalog: Catalog, entry: Entry) -> str:
    def section(title: str, text: str) -> str:
        return f"{title}:\n{textwrap.indent(text.strip(chr(10)), '    ')}" if text.strip() else ""

    is_chain = all(len(catalog.bases(name)) < 2 for name in catalog.lineage(entry.class_name))
    ancestors = (" < " if is_chain else ", ").join(_ancestors(catalog, entry))
    lineage = " < ".join(filter(None, [catalog.qualified_name(entry.class_name), ancestors]))
    parts = [
        f"{catalog.code(entry)} ({lineage})",
        f"    {entry.message}" + (f"\n    help: {entry.help}" if entry.help else ""),
        entry.explanation.strip(),
        section("Fields", "\n".join(f"{field.name}: {field.type}" for field in entry.fields)),
        _needs(entry),
        section("In C++", entry.cpp),
        section("Failing example", entry.failing),
        section("Fixed example", entry.fixed),
        catalog.url(entry),
    ]
    return escape("\n\n".join(filter(None, parts)))
