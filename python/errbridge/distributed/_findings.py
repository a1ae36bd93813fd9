"""What went wrong on each rank, in a form that fits the store, and the one error made of it all."""

import enum
import itertools
import pickle
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from errbridge import BaseError, InternalError, errors
from errbridge._bridge.record import as_text
from errbridge.distributed import _hooks, _pytorch

# A TCPStore drops the connection of a client that sends it 8 MiB at once.
_MAX_BYTES = 4 << 20
# The characters of each text and the items of each list that are kept, at each try.
_CUTS = ((10_000, 100), (1_000, 3), (1_000, 0))


class Kind(enum.IntEnum):
    """The kinds of finding, in the order in which they are blamed."""

    BUG = 0
    FAILED = 1
    #: A failure after a closing had ended the rank's wait, which is probably why it failed.
    FREED = 2
    LOST = 3
    ABSENT = 4
    #: A broken connection, which is the echo of another finding if there is one.
    ECHO = 5


@dataclass(frozen=True, order=True)
class Finding:
    """One thing that went wrong. It stays one, however many ranks and blocks pass it on."""

    kind: Kind
    rank: int
    block: str = ""
    #: The error. A lost rank has none, as one error names them all.
    pickled: bytes = field(default=b"", compare=False, repr=False)


def of_absence(error: BaseError, block: str) -> Finding:
    """The finding that some ranks, or the store, did not answer."""
    return Finding(Kind.ABSENT, 0, f"{block} {error.code}", pickle.dumps(error))


def of_all(error: BaseError, rank: int, block: str) -> Finding:
    """The finding that each rank of a block, from `rank` up, has worked out the same error."""
    return Finding(Kind.FAILED, rank, block, _fitted(error, rank))


def broken_group() -> Finding:
    """The finding that the group no longer works, which yields to any that says why."""
    return Finding(Kind.ECHO, sys.maxsize, "", pickle.dumps(errors.group_broken()))


def of_exception(
    exception: BaseException, rank: int, world_size: int, block: str, *, was_freed: bool
) -> Finding:
    """The finding that `exception` left a block on this rank."""
    error: BaseError
    if isinstance(exception, BaseError):
        error = pickle.loads(pickle.dumps(exception))
        error.with_context(f"on rank {rank} of {world_size}")
    else:
        error = errors.rank_failed(rank, str(as_text(exception)))
        error.__cause__ = exception
    if any(
        isinstance(e, _hooks.Freed) or _pytorch.is_broken_connection(e) for e in _chain(exception)
    ):
        kind = Kind.ECHO
    elif isinstance(error, InternalError):
        kind = Kind.BUG
    else:
        kind = Kind.FREED if was_freed else Kind.FAILED
    return Finding(kind, rank, block, _fitted(error, rank))


def _fitted(error: BaseError, rank: int) -> bytes:
    pickles = map(pickle.dumps, _ever_shorter(error, rank))
    return next(pickled for pickled in pickles if len(pickled) <= _MAX_BYTES)


def _chain(exception: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while exception is not None and id(exception) not in seen:
        seen.add(id(exception))
        yield exception
        exception = exception.__cause__ or exception.__context__


def _ever_shorter(error: BaseError, rank: int) -> Iterator[BaseError]:
    yield error
    note = f"it was cut, since at most {_MAX_BYTES >> 20} MiB of an error pass between ranks"
    data = error.to_dict()
    for characters, items in _CUTS:
        yield BaseError.from_dict(_cut(data, characters, items)).with_context(note)
    yield errors.rank_failed(rank, _cut(str(as_text(error)), 1_000, 0)).with_context(note)


def _cut(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}... ({len(value) - characters} more characters)"
    if isinstance(value, list):
        return [_cut(item, characters, items) for item in value[:items]]
    if isinstance(value, dict):
        cut = {key: _cut(item, characters, items) for key, item in value.items()}
        if "ancestry" in value and "omitted" in value:  # An error, and not a field of one.
            cut["ancestry"] = value["ancestry"]
            cut["context"] = _cut(value["context"][-items - 1 :], characters, items + 1)
            cut["omitted"] += sum(len(value[key][items:]) for key in ("related", "reasons"))
        return cut
    return value


def to_blame(findings: Iterable[Finding]) -> list[Finding]:
    """The findings in order, each once, and without echoes unless one is all that is known."""
    ordered = sorted(set(findings))
    return [finding for finding in ordered if finding.kind != Kind.ECHO] or ordered[:1]


def with_latecomers(agreed: list[Finding], ours: list[Finding]) -> list[Finding]:
    """The agreed findings, and after them those of a rank that ended too late for the verdict."""
    first = to_blame(agreed)
    blamed = to_blame([*agreed, *ours])
    # With no store, nothing was agreed, and this rank's own error says the most.
    if first[0].kind >= Kind.ABSENT:
        return blamed
    return [*first, *(finding for finding in blamed if finding not in first)]


def to_pass_on(findings: Iterable[Finding]) -> list[Finding]:
    """The first findings to blame, as many as fit in one message to the store."""
    ordered = to_blame(findings)
    sizes = itertools.accumulate(len(finding.pickled) for finding in ordered)
    return [finding for finding, size in zip(ordered, sizes, strict=True) if size <= _MAX_BYTES]


def as_error(findings: list[Finding], timeout: float) -> BaseError:
    """The error of the first finding, with those of the others as `related`."""
    # A rank that has said why it failed, as by `sys.exit`, is not blamed again for going.
    failed = {finding.rank for finding in findings if finding.kind < Kind.LOST}
    findings = [f for f in findings if f.kind != Kind.LOST or f.rank not in failed]
    lost = [finding for finding in findings if not finding.pickled]
    found: list[BaseError] = []
    for finding in findings:
        if finding.pickled:
            found.append(pickle.loads(finding.pickled))
        elif finding is lost[0]:
            dead = sorted({each.rank for each in lost})
            note = "they died, or dropped their connections: look in their output for how"
            found.append(errors.ranks_missing(dead, timeout, dead).with_context(note))
    for other in found[1:]:
        found[0].with_related(other)
    return found[0]
