"""Turns the statuses that extensions hand over into records and exception chains."""

from __future__ import annotations

import sys

import errbridge
from errbridge._error import Error, from_state
from errbridge._record import MAX_DEPTH, Label, NativeFrame, Record
from errbridge._text import escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Protocol

    class NativeState(Protocol):
        """One failed status. errbridge/python/state.h defines it, once in each extension."""

        code: str
        message: str

        def identity(self) -> tuple[str, str, str]:
            """The catalog's module, the class in it, and the built-in class of the kind."""

        def foreign(self) -> BaseException | None:
            """The Python exception that the status carries, if it does."""

        def cause(self) -> NativeState | None: ...

        def details(self) -> dict[str, Any]:
            """The members of a record, with further states for its attached errors."""


# The attached errors that one raise builds at once. A status can share one error many times over.
_MAX_BUILT = 200_000


def class_for(module: str, name: str, kind: str) -> type[Error]:
    """The catalog's class, or that of the kind if its module is missing or does not match."""
    base: type[Error] = getattr(errbridge, kind, Error)
    try:
        __import__(module)
        found = getattr(sys.modules[module], name)
    except (MemoryError, RecursionError):
        raise
    except Exception as failure:
        if isinstance(failure, Error) and failure.code == "errbridge.namespace_conflict":
            raise
        return base
    return found if isinstance(found, type) and issubclass(found, base) else base


def read(state: NativeState) -> Record:
    """The whole story. Nothing native is left in it, so the collector can see every reference."""
    return _Builder().record(state, 0)


def exception_for(state: NativeState) -> BaseException:
    """What to raise, where more is needed than to hand the state to a new exception."""
    return _Builder().exception(state, 0)


class _Builder:
    def __init__(self) -> None:
        self._room = _MAX_BUILT
        self._classes: dict[tuple[str, str, str], type[Error]] = {}

    def exception(self, state: NativeState, depth: int, *, chain: bool = True) -> BaseException:
        foreign = state.foreign()
        if foreign is None:
            return self._error(state, depth, chain=chain)
        _add_notes(foreign, self.record(state, depth, chain=chain))
        return foreign

    def _attached(self, state: NativeState, depth: int) -> Error:
        """`related` and `reasons` hold errors only, so another exception is its error's cause."""
        foreign = state.foreign()
        if isinstance(foreign, Error):
            _add_notes(foreign, self.record(state, depth))
            return foreign
        error = self._error(state, depth)
        if foreign is not None:
            error.__cause__ = foreign
        return error

    def _error(self, state: NativeState, depth: int, *, chain: bool = True) -> Error:
        identity = state.identity()
        if identity not in self._classes:
            self._classes[identity] = class_for(*identity)
        record = self.record(state, depth, chain=chain)
        error = from_state(self._classes[identity], record)
        if record.cause is not None:
            error.__cause__ = record.cause
        return error

    def record(self, state: NativeState, depth: int, *, chain: bool = True) -> Record:
        self._room -= 1
        details = state.details()
        record = Record(state.code, state.message)
        record.help = details["help"]
        record.fields = details["fields"]
        record.tensors = details["tensors"]
        record.labels = _distinct([Label(*label) for label in details["labels"]])
        record.context = [escape(line) for line in details["context"]]
        record.native_frames = [NativeFrame(*frame) for frame in details["native_frames"]]
        record.fatal = details["fatal"]
        record.docs_url = details["docs_url"]
        for name, errors in (("reasons", record.reasons), ("related", record.related)):
            for attached in details[name]:
                if depth < MAX_DEPTH and self._room > 0:
                    errors.append(self._attached(attached, depth + 1))
                else:
                    record.omitted += 1
        if chain:
            self._chain(record, state, depth)
        return record

    def _chain(self, record: Record, state: NativeState, depth: int) -> None:
        links = list(_causes(state))
        room = max(MAX_DEPTH - depth, 1) if self._room > 0 else 1
        kept = links if len(links) <= room else [*links[: room - 1], links[-1]]
        chain = [self.exception(link, depth + 1, chain=False) for link in kept]
        holder = record
        for outer, inner in zip([None, *chain], chain, strict=False):
            if outer is not None and outer is not inner and outer.__cause__ is None:
                outer.__cause__ = inner
            if isinstance(outer, Error) and outer.__cause__ is inner:
                holder = outer._record
            if outer is None or isinstance(outer, Error):
                holder.cause = holder.cause or inner
        holder.omitted += len(links) - len(kept)


def _distinct(labels: Iterable[Label]) -> list[Label]:
    """One label for each place and tensor, with the first note given for it."""
    kept: dict[tuple[object, ...], Label] = {}
    for label in labels:
        place = (label.file, label.line, label.column, label.end_column)
        first = kept.setdefault(place, label)
        first.tensor = first.tensor or label.tensor
        if label.tensor not in (None, first.tensor):
            kept.setdefault((*place, label.tensor), label)
    return list(kept.values())


def _causes(state: NativeState) -> Iterator[NativeState]:
    link = state.cause()
    while link is not None:
        yield link
        link = link.cause()


def _add_notes(exception: BaseException, record: Record) -> None:
    """Tells a callback's exception what C++ had added to it."""
    notes = [
        *record.context,
        *[f"reason: {error.message}" for error in record.reasons],
        *([f"help: {escape(record.help)}"] if record.help else []),
        *[f"also: {error.message}" for error in record.related],
    ]
    known = getattr(exception, "__notes__", [])
    # A status that is kept and raised again must not repeat itself.
    if isinstance(known, list) and known[-len(notes) :] != notes:
        for note in notes:
            exception.add_note(note)
    if exception.__cause__ is None and record.cause not in (None, exception):
        exception.__cause__ = record.cause


def _unstarted() -> Iterator[None]:
    yield


def add_traceback(error: Error) -> None:
    """Makes each C++ frame a traceback entry. An unstarted generator supplies a frame object."""
    from types import FunctionType, TracebackType

    for frame in error.native_frames:
        code = _unstarted.__code__.replace(
            co_filename=frame.file,
            co_name=frame.function,
            co_qualname=frame.function,
            co_firstlineno=max(frame.line, 1),
            # One entry for each instruction, on that line and with no columns.
            co_linetable=b"\xe8\x00" * (len(_unstarted.__code__.co_code) // 2),
        )
        generator = FunctionType(code, {})()
        error.__traceback__ = TracebackType(error.__traceback__, generator.gi_frame, 0, frame.line)
