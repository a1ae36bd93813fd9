"""Tells a dead rank from a slow one, by its connection and never by a clock."""

import time
from typing import Any

import torch.distributed as dist

from errbridge.distributed import _findings, _pytorch
from errbridge.distributed._findings import Finding, Kind
from errbridge.distributed._job import Job
from errbridge.distributed._pytorch import Link

# The seconds between probes. gloo keeps 200 bytes for each, so a rank that is busy makes few.
AT_ONCE, WHILE_WAITING, WHILE_BUSY = 0.0, 0.5, 5.0
# A rank watches only the next few, so that probes grow with the size of the job and no faster.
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
        self._last_probe = time.monotonic()
        self._has_connections = _pytorch.has_gloo(group) and not _pytorch.connects_lazily()
        #: At this level PyTorch compares gloo's count between the ranks, and a probe moves it.
        self.may_probe: bool = dist.get_debug_level() != dist.DebugLevel.DETAIL
        #: When each connection was first found closed from the other end, with no reason given.
        self.suspects: dict[int, float] = {}

    def cause_to_close(self, interval: float) -> list[Finding] | None:
        """Why the group is broken, or None while it is whole or its suspects may yet answer."""
        job, now = self._job, time.monotonic()
        if self._were_closed:  # The connections can tell nothing new, but the dead stay dead.
            lost = [f for f in job.cause or [] if f.kind == Kind.LOST and f.rank in self._ranks]
            return lost or None
        if self.suspects or now >= self._last_probe + interval:
            self._last_probe = now
            of_all = bool(self.suspects) or interval == AT_ONCE
            links = self._links(len(self._ranks) if of_all else _NEIGHBOURS)
            if Link.UNKNOWN in links.values():
                return [_findings.of_absence(_pytorch.changed("gloo's error messages"), "")]
            if Link.CLOSED_HERE in links.values():
                return job.cause or []
            for rank, link in links.items():
                if link == Link.CLOSED_THERE:
                    self.suspects.setdefault(rank, now)
        for rank in self.suspects:
            if (cause := job.cause_of(rank)) is not None:
                return cause
        if self.suspects and now > max(self.suspects.values()) + _CONFIRM_SECONDS:
            return [Finding(Kind.LOST, rank) for rank in self.suspects]
        return None

    def first_rank_alone_is_gone(self) -> bool:
        """Whether the connections single out the rank that usually holds the store."""
        links = {} if self._were_closed else self._links(len(self._ranks))
        return links.pop(0, None) == Link.CLOSED_THERE and set(links.values()) <= {Link.OPEN}

    def _links(self, count: int) -> dict[int, Link]:
        """The connections to the next `count` ranks."""
        if not self.may_probe or not self._has_connections:
            return {}
        size, here = len(self._ranks), self._group.rank()
        peers = ((here + step) % size for step in range(1, min(size, count + 1)))
        return {self._ranks[peer]: _pytorch.probe(self._group, peer) for peer in peers}
