"""An error as text for people. The result depends on nothing but the error and the folder."""

import os
import sys
from collections.abc import Iterator
from typing import TextIO

from errbridge._bridge.record import Carrier, Label, Record, as_text, given_args, trim
from errbridge._bridge.text import class_name, count, escape, one_line, width

# How many of each a report shows. It says how many it left out, and the error keeps them all.
_SHOWN_ERRORS = 10
_SHOWN_LABELS = 8
_SHOWN_CONTEXT = 20
_SHOWN_CAUSES = 8
_SHOWN_NESTING = 3
_SHOWN_COLUMNS = 240

_STYLES = {"error": "1;31", "strong": "1", "margin": "1;34", "help": "1;32", "note": "1;36"}


def report(
    error: BaseException, *, color: bool | None = False, stream: TextIO | None = None
) -> str:
    """The error as a traceback ends: its class, its report and its notes.

    With `color=None` it is coloured if `stream`, by default standard error, is a terminal. A
    non-empty `NO_COLOR` in the environment turns colour off, whatever is asked.
    """
    if not isinstance(error, Carrier):
        raise TypeError(f"expected an errbridge.Error, got {type(error).__name__}")
    if color is None:
        stream = stream or sys.stderr
        color = stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
    writer = _Writer(color and not os.environ.get("NO_COLOR"))
    body = escape(str(error)) if given_args(error) else "\n".join(writer.lines(error._record))
    notes = [escape(str(note)) for note in getattr(error, "__notes__", ())]
    return "\n".join([f"{writer.title(error)} {body}", *notes])


def render(record: Record) -> str:
    """The report without its class, its notes or colour."""
    return "\n".join(_Writer(color=False).lines(record))


class _Writer:
    def __init__(self, color: bool) -> None:
        self._color = color

    def _paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color else text

    def _tagged(self, tag: str, text: str) -> str:
        indented = escape(text).replace("\n", "\n  ")
        return f"{self._paint('help' if tag == 'help' else 'note', tag + ':')} {indented}"

    def title(self, error: Carrier) -> str:
        return self._paint("error", one_line(class_name(type(error))) + ":")

    def lines(self, record: Record) -> Iterator[str]:
        yield from self._story(record)
        for other in record.related[:_SHOWN_ERRORS]:
            headline, *rest = self._story(other._record)
            yield from ("", f"{self.title(other)} {headline}", *rest)
        if (left := len(record.related) - _SHOWN_ERRORS) > 0:
            yield ""
            yield f"... and {count(left, 'more error')}; `related` holds them all"

    def _story(self, record: Record) -> Iterator[str]:
        yield self._paint("strong", escape(record.message))
        yield from self._labels(record.labels)
        yield from self._details(record, 0)
        yield self._tagged("more", f"python -m errbridge explain {one_line(record.code)}")
        if record.docs_url:
            yield self._tagged("docs", one_line(record.docs_url))

    def _details(self, record: Record, depth: int) -> Iterator[str]:
        yield from self._context(record.context)
        yield from self._causes(record)
        shown = record.reasons[: _SHOWN_ERRORS if depth < _SHOWN_NESTING else 0]
        for reason in shown:
            yield from self._reason(reason._record, record, depth + 1)
        if left := len(record.reasons) - len(shown):
            yield self._tagged("reason", f"... {count(left, 'more reason')} left out")
        if record.omitted:
            yield self._tagged("note", f"{count(record.omitted, 'attached error')} left out")
        if record.fatal and not depth:
            yield self._tagged("note", "this process cannot recover, and has to be restarted")
        if record.help:
            yield self._tagged("help", record.help)

    def _reason(self, reason: Record, of: Record, depth: int) -> Iterator[str]:
        yield self._tagged("reason", reason.message)
        # A reason is often about the very line that its error has just quoted.
        labels = [] if all(label in of.labels for label in reason.labels) else reason.labels
        for line in (*self._labels(labels), *self._details(reason, depth)):
            yield "  " + line

    def _context(self, lines: list[str]) -> Iterator[str]:
        if (left := len(lines) - _SHOWN_CONTEXT) > 0:
            half = _SHOWN_CONTEXT // 2
            lines = [*lines[:half], f"... {count(left, 'line')} left out", *lines[-half:]]
        for line in lines:
            yield self._tagged("note", line)

    def _causes(self, record: Record) -> Iterator[str]:
        chain: list[str] = []
        seen = {id(record)}
        left = 0
        link = record.cause
        while isinstance(link, Carrier) and id(link._record) not in seen:
            seen.add(id(link._record))
            chain.append(link._record.message)
            left += link._record.omitted
            link = link._record.cause
        if link is not None and not isinstance(link, Carrier):
            chain.append(str(as_text(link)))
        shown = trim(chain, _SHOWN_CAUSES)
        if shown and (left := left + len(chain) - len(shown)):
            shown.insert(-1, f"... {count(left, 'cause')} left out")
        for text in shown:
            yield self._tagged("caused by", text)

    def _labels(self, labels: list[Label]) -> Iterator[str]:
        shown = labels[:_SHOWN_LABELS]
        margin = max((len(str(label.line)) for label in shown), default=0)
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
