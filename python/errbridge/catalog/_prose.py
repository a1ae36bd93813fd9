"""Makes a catalog's Markdown safe to put in a page: text stays text, and code stays code.

markdown-it keeps no positions inside a paragraph. So each character that could act is swapped for
a numbered mark, the text is parsed, and the marks that did not land in code are escaped.
"""

import functools
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from errbridge._bridge.text import escape

# Only the group that matches is marked. An escaped backslash and a web link are passed over.
_ACTIVE = re.compile(
    r"\\\\|<https?://[^\s<>`|{\\\ue000]+>"
    r"|(?P<html>\\?<)"
    r"|(?P<brace>\\?\{)(?=[\w:+-]+\}`)"  # a role of MyST
    r"|(?:```|~~~|:::)[ \t]*(?P<directive>\{)"
    # MyST's comments, breaks, footnotes and targets, which hide text or change what is code.
    r"|^[ \t>*+.)\d-]*?(?P<block>%|\+(?=[ \t]*\+[ \t]*\+)|\[(?=\^[^]\n]+\]:)|\((?=.*\)=[ \t]*$))"
    r"|(?P<mark>\ue000)",
    re.MULTILINE,
)
_MARK = re.compile("\ue000(\\d+)\ue000")
_LAST_LINE = "\ue000end"


@functools.cache
def _parsers() -> tuple[MarkdownIt, MarkdownIt]:
    """A page may be read with tables or without, and a table's bars cut code spans."""
    options = {"html": False}
    return MarkdownIt("commonmark", options), MarkdownIt("commonmark", options).enable("table")


def _marks(text: str) -> list[int]:
    return [int(number) for number in _MARK.findall(text)]


def _in_code(tokens: list[Token], kinds: list[str]) -> Iterator[int]:
    for token in tokens:
        if token.type in ("fence", "code_block"):
            yield from _marks(token.content)
        for child in token.children or ():
            marks = _marks(child.content) if child.type == "code_inline" else []
            # MyST would end the paragraph, and so the span, at a line that starts a block.
            if all(kinds[mark] != "block" for mark in marks):
                yield from marks


def safe(text: str) -> str:
    """`text` as Markdown whose HTML, directives and roles are shown and not obeyed."""
    originals: list[str] = []
    kinds: list[str] = []

    def mark(found: re.Match[str]) -> str:
        if (kind := found.lastgroup) is None:
            return found[0]
        originals.append(found[kind])
        kinds.append(kind)
        return f"{found[0].removesuffix(found[kind])}\ue000{len(kinds) - 1}\ue000"

    marked = _ACTIVE.sub(mark, escape(text).strip())
    plain, tabled = (parser.parse(f"{marked}\n\n{_LAST_LINE}") for parser in _parsers())
    code = {*_in_code(plain, kinds)} & {*_in_code(tabled, kinds)}
    languages = {n for token in tabled if token.type == "fence" for n in _marks(token.info)[:1]}

    def restore(found: re.Match[str]) -> str:
        number = int(found[1])
        original, kind = originals[number], kinds[number]
        if number in code or kind == "mark":
            return original
        if number in languages and original == "{":
            return "text {"
        return "&lt;" if kind == "html" else "\\" + original[-1]

    # A fence left open would be closed by the page's next one, whose code would then be live.
    closing = f"\n{tabled[-1].markup}" if tabled[-1].type == "fence" else ""
    return _MARK.sub(restore, marked) + closing
