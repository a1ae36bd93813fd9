"""Tells a dead rank from a slow one, by its connection and never by a clock."""

import time
from typing import Any

from errbridge.distributed import _pytorch
from errbridge.distributed._findings import Finding, Kind
from errbridge.distributed._job import Job

_PROBE_SECONDS = 0.5
# Each rank watches only the next few, so that a large job's probes grow with its size and no faster.
_NEIGHBOURS = 8
# A rank whose collective times out closes its connections too. It has this long to say so.
_CONFIRM_SECONDS = 1.5


class Peers:
    """The other ranks of one block."""

    def __init__(self, job: Job, group: Any, ranks: list[int], *, were_closed: bool) -> None:
        self._job = job
        self._group = group
        self._ranks = ranks
        self._were_closed = were_closed
        self._next_probe = time.monotonic() + _PROBE_SECONDS
        #: When each connection was first found closed from the other end, with no reason given.
        self.suspects: dict[int, float] = {}

    def cause_to_close(self, *, thorough: bool = False) -> list[Finding] | None:
        """Why the group is broken, or None while it is whole or its suspects may yet answer."""
        job, now = self._job, time.monotonic()
        if self._were_closed:  # The connections can tell nothing new, but the dead stay dead.
            return [
                f for f in job.cause or [] if f.kind == Kind.LOST and f.rank in self._ranks
            ] or None
        if (thorough or self.suspects or now > self._next_probe) and _pytorch.has_gloo(self._group):
            self._next_probe = now + _PROBE_SECONDS
            size, here = len(self._ranks), self._group.rank()
            for step in range(1, size if thorough or self.suspects else min(size, _NEIGHBOURS + 1)):
                link = _pytorch.probe(self._group, (here + step) % size)
                if link == _pytorch.Link.CLOSED_HERE:
                    return job.cause or []
                if link == _pytorch.Link.CLOSED_THERE:
                    self.suspects.setdefault(self._ranks[(here + step) % size], now)
        for rank in self.suspects:
            if (cause := job.cause_of(rank)) is not None:
                return cause
        if self.suspects and now > max(self.suspects.values()) + _CONFIRM_SECONDS:
            return [Finding(Kind.LOST, rank) for rank in self.suspects]
        return None

    def first_rank_alone_is_gone(self) -> bool:
        """Whether, with no store to ask, the connections single out the rank that usually has it."""
        if self._were_closed or not _pytorch.has_gloo(self._group):
            return False
        others = ((i, rank) for i, rank in enumerate(self._ranks) if rank != self._job.rank)
        links = {rank: _pytorch.probe(self._group, index) for index, rank in others}
        gone = {rank: link for rank, link in links.items() if link != _pytorch.Link.OPEN}
        return gone == {0: _pytorch.Link.CLOSED_THERE}
