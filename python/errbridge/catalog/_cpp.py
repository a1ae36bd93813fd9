"""Writes a catalog's C++ constructors: one header a component, and one that includes them all.

A catalog's text appears in string literals only, never in comments, and always as ASCII.
"""

import re

from errbridge.catalog._model import FIELD_TYPES, Catalog, Entry, Field
from errbridge.catalog._output import BANNER

_HEAD = f"// {BANNER}\n// clang-format off\n#pragma once\n\n"
# Anything but printable ASCII, a quote, a backslash, and what could start a trigraph.
_UNSAFE = re.compile(r'[^ -~]|["\\]|(?<=\?)\?')


def _escape(match: re.Match[str]) -> str:
    if match[0] in '"\\?':
        return "\\" + match[0]
    # Unlike a hexadecimal escape, an octal one cannot swallow the characters after it.
    return "".join(f"\\{byte:03o}" for byte in match[0].encode())


def _literal(text: str) -> str:
    return f'"{_UNSAFE.sub(_escape, text)}"'


def _parameter(field: Field) -> str:
    spelling = f"::errbridge::field::{FIELD_TYPES[field.element].cpp}"
    if field.is_list:
        spelling = f"::errbridge::field::List<{spelling}>"
    if field.optional:
        return f"::errbridge::field::Optional<{spelling}> {field.name} = {{}}"
    return f"{spelling} {field.name}"


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "0"
    return name


def _constructor(catalog: Catalog, entry: Entry) -> str:
    names = [field.name for field in entry.fields]
    where, constant = _unused("where", names), _unused("kEntry", names)
    parameters = "".join(f"    {_parameter(field)},\n" for field in entry.fields)
    return f"""\
inline ::errbridge::Status {entry.name}(
{parameters}    ::errbridge::SourceLocation {where} = ::errbridge::SourceLocation::current()) {{
  static constexpr ::errbridge::Entry {constant}{{
      "{catalog.code(entry)}", ::errbridge::Kind::{catalog.kind(entry)},
      {_literal(catalog.python_module)}, "{catalog.local_name(entry.class_name)}",
      {_literal(entry.message)},
      {_literal(entry.help)},
      "{" ".join(names)}", {_literal(catalog.url(entry))}, {str(entry.fatal).lower()}}};
  return ::errbridge::make_error({", ".join([constant, where, *names])});
}}

"""


def headers(catalog: Catalog) -> dict[str, str]:
    """Each header's text, by its path under the namespace's include folder."""
    if catalog.is_builtin:
        opening = "EB_NAMESPACE_BEGIN\nnamespace errors {"
        closing = "}  // namespace errors\nEB_NAMESPACE_END"
    else:
        opening = f"namespace {catalog.namespace}::errors {{"
        closing = f"}}  // namespace {catalog.namespace}::errors"

    constructors: dict[str, list[str]] = {component: [] for component in catalog.components}
    for entry in catalog.entries.values():
        if not entry.free_text:
            constructors[entry.component].append(_constructor(catalog, entry))
    files = {
        f"errors/{component}.h": (
            f"{_HEAD}#include <errbridge/entry.h>\n\n// NOLINTBEGIN\n{opening}\n\n"
            f"{''.join(functions)}{closing}\n// NOLINTEND\n"
        )
        for component, functions in constructors.items()
    }
    includes = "".join(f"#include <{catalog.namespace}/{name}>\n" for name in files)
    return {"errors.h": _HEAD + includes, **files}
