"""An error as text for people. The result depends on nothing but the error and the folder."""

from __future__ import annotations

import os
import sys

from errbridge._record import Label, as_text, class_name
from errbridge._text import count, escape, one_line, width

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TextIO

    from errbridge._error import Error

# How many of each a report shows. It says how many it left out, and the error keeps them all.
_SHOWN_ERRORS = 10
_SHOWN_LABELS = 8
_SHOWN_CONTEXT = 20
_SHOWN_CAUSES = 8
_SHOWN_NESTING = 3
_SHOWN_COLUMNS = 240

_STYLES = {"error": "1;31", "strong": "1", "margin": "1;34", "help": "1;32", "note": "1;36"}


def report(error: Error, *, color: bool | None = False, stream: TextIO | None = None) -> str:
    """The error as a traceback ends: its class, its report and its notes.

    With `color=None` it is coloured if `stream`, by default standard error, is a terminal. A
    non-empty `NO_COLOR` in the environment turns colour off, whatever is asked.
    """
    from errbridge._error import Error, given_args

    if not isinstance(error, Error):
        raise TypeError(f"expected an errbridge.Error, got {type(error).__name__}")
    if color is None:
        stream = stream or sys.stderr
        color = stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
    writer = _Writer(color and not os.environ.get("NO_COLOR"))
    body = escape(str(error)) if given_args(error) else "\n".join(writer.lines(error))
    notes = [escape(str(note)) for note in getattr(error, "__notes__", ())]
    return "\n".join([f"{writer.title(error)} {body}", *notes])


def render(error: Error) -> str:
    return "\n".join(_Writer(color=False).lines(error))


class _Writer:
    def __init__(self, color: bool) -> None:
        self._color = color

    def _paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color else text

    def _tagged(self, tag: str, text: str) -> str:
        indented = escape(text).replace("\n", "\n  ")
        return f"{self._paint('help' if tag == 'help' else 'note', tag + ':')} {indented}"

    def title(self, error: Error) -> str:
        return self._paint("error", one_line(class_name(type(error))) + ":")

    def lines(self, error: Error) -> Iterator[str]:
        yield self._paint("strong", error.message)
        yield from self._details(error, 0)
        yield from self._links(error)
        for other in error.related[:_SHOWN_ERRORS]:
            yield ""
            yield f"{self.title(other)} {self._paint('strong', other.message)}"
            yield from self._details(other, 0)
            yield from self._links(other)
        if (left := len(error.related) - _SHOWN_ERRORS) > 0:
            yield ""
            yield f"... and {count(left, 'more error')}; `related` holds them all"

    def _links(self, error: Error) -> Iterator[str]:
        yield self._tagged("more", f"python -m errbridge explain {one_line(error.code)}")
        if error.docs_url:
            yield self._tagged("docs", one_line(error.docs_url))

    def _details(self, error: Error, depth: int) -> Iterator[str]:
        yield from self._labels(error.labels)
        yield from self._context(error.context)
        yield from self._causes(error)
        shown = error.reasons[: _SHOWN_ERRORS if depth < _SHOWN_NESTING else 0]
        for reason in shown:
            yield self._tagged("reason", reason.message)
            for line in self._details_of_reason(reason, error, depth + 1):
                yield "  " + line
        if left := len(error.reasons) - len(shown):
            yield self._tagged("reason", f"... {count(left, 'more reason')} left out")
        if omitted := error._record.omitted:
            yield self._tagged("note", f"{count(omitted, 'attached error')} left out")
        if error.fatal and not depth:
            yield self._tagged("note", "this process cannot recover, and has to be restarted")
        if error.help:
            yield self._tagged("help", error.help)

    def _details_of_reason(self, reason: Error, of: Error, depth: int) -> Iterator[str]:
        lines = list(self._details(reason, depth))
        # A reason is often about the very line that its error has just quoted.
        repeated = reason.labels and all(map(of.labels.__contains__, reason.labels))
        yield from lines[len(list(self._labels(reason.labels))) if repeated else 0 :]

    def _context(self, lines: list[str]) -> Iterator[str]:
        if (left := len(lines) - _SHOWN_CONTEXT) > 0:
            half = _SHOWN_CONTEXT // 2
            lines = [*lines[:half], f"... {count(left, 'line')} left out", *lines[-half:]]
        for line in lines:
            yield self._tagged("note", line)

    def _causes(self, error: Error) -> Iterator[str]:
        from errbridge._error import Error

        chain: list[BaseException] = []
        seen = {id(error)}
        left = 0
        link = error._record.cause
        while link is not None and id(link) not in seen:
            seen.add(id(link))
            chain.append(link)
            left += link._record.omitted if isinstance(link, Error) else 0
            link = link._record.cause if isinstance(link, Error) else None
        shown = chain if len(chain) <= _SHOWN_CAUSES else [*chain[: _SHOWN_CAUSES - 1], chain[-1]]
        left += len(chain) - len(shown)
        for link in shown:
            if left and link is shown[-1]:
                yield self._tagged("caused by", f"... {count(left, 'cause')} left out")
            text = link.message if isinstance(link, Error) else str(as_text(link))
            yield self._tagged("caused by", text)

    def _labels(self, labels: list[Label]) -> Iterator[str]:
        shown = labels[:_SHOWN_LABELS]
        margin = max([len(str(label.line)) for label in shown], default=0)
        for label in shown:
            yield from self._label(label, margin)
        if left := len(labels) - len(shown):
            yield self._tagged("note", f"{count(left, 'more place')} in the source left out")

    def _label(self, label: Label, margin: int) -> Iterator[str]:
        numbers = [n for n in (label.line, label.column if label.line > 0 else 0) if n > 0]
        place = ":".join([one_line(_shortened(label.file)), *map(str, numbers)])
        arrow, note = " " * margin + self._paint("margin", "-->"), one_line(label.note)
        if not label.text.strip():
            yield f"{arrow} {place}: {note}" if note else f"{arrow} {place}"
            return
        before, marked, after = _pieces(label)
        bar = self._paint("margin", " " * margin + " |")
        carets = self._paint("error", f"{'^' * max(width(marked), 1)} {note}".rstrip())
        yield f"{arrow} {place}"
        yield bar
        yield f"{self._paint('margin', f'{label.line:>{margin}} |')} {before}{marked}{after}"
        yield f"{bar} {' ' * width(before)}{carets}"


def _pieces(label: Label) -> tuple[str, str, str]:
    """The line before, under and after the underline, as it is printed."""
    text = label.text.rstrip()
    start = label.column - 1 if label.column > 0 else len(text) - len(text.lstrip())
    end = label.end_column - 1 if label.end_column > label.column > 0 else len(text)
    before, marked, after = [
        one_line(piece).replace("\t", "    ")
        for piece in (text[:start], text[start:end], text[end:])
    ]
    side = _SHOWN_COLUMNS // 2
    if len(marked) > _SHOWN_COLUMNS:
        marked, after = marked[:_SHOWN_COLUMNS], "..."
    before = "..." + before[-side:] if len(before) > side else before
    return before, marked, after[:side] + "..." if len(after) > side else after


def _shortened(path: str) -> str:
    try:
        return path.removeprefix(os.getcwd() + os.sep)
    except OSError:
        return path
