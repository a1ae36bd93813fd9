"""A block whose failure on one rank is raised on all of them.

The ranks agree through the job's store, and not through a collective, since the others may be stuck
in a collective that the failed rank will never join.
"""

import contextlib
import pickle
import sys
import threading
import time
from datetime import timedelta
from types import TracebackType
from typing import Any

import torch
import torch.distributed as dist

from errbridge import Error, InternalError, errors
from errbridge._bridge.record import as_text

_WATCH_SECONDS = 0.1
# How long a rank may sit inside torch.distributed, once another has failed, before it is freed.
_STUCK_SECONDS = 3.0
_UNUSED_TAG = 0x65627267


class all_ranks:
    """Every rank of `group` has to enter it. If the block fails on any, it raises on all.

    They raise the error of the lowest rank that failed, with the others' as `related`. An exception
    that is not an `errbridge.Error` becomes the cause of an `ExecutionError`. Where ranks are stuck
    in a collective, the group's connections are closed to free them, and the error is `fatal`.
    `timeout` is the seconds to wait, at the end of the block, for the other ranks.
    """

    def __init__(self, group: Any = None, *, timeout: float = 1800) -> None:
        self._given = group
        self._timeout = timeout

    def __enter__(self) -> None:
        self._alone = not dist.is_initialized() or dist.get_rank(self._given) < 0
        if self._alone:
            return
        self._group: Any = self._given or dist.group.WORLD
        self._ranks: list[int] = dist.get_process_group_ranks(self._group)
        self._rank = dist.get_rank()
        store = dist.distributed_c10d._get_process_group_store(self._group)
        count = store.add(f"errbridge/entered/{self._rank}", 1)
        self._store: Any = dist.PrefixStore(f"errbridge/{count}", store)
        self._first_collective = self._collectives()
        self._left = threading.Event()
        self._watcher = threading.Thread(
            target=self._watch, args=(threading.get_ident(),), daemon=True
        )
        self._watcher.start()

    def _collectives(self) -> int:
        try:
            return int(self._group._get_sequence_number_for_group())
        except (RuntimeError, AttributeError):  # This back end does not count them.
            return 0

    def _watch(self, thread: int) -> None:
        """Frees this rank if it waits for one that has failed."""
        waited = 0.0
        with contextlib.suppress(RuntimeError):  # The store has gone, as `__exit__` will find.
            while not self._left.wait(_WATCH_SECONDS):
                if not self._store.check(["failed"]):
                    continue
                frame = sys._current_frames().get(thread)
                inside = frame is not None and frame.f_globals.get("__name__", "").startswith(
                    "torch.distributed"
                )
                waited = waited + _WATCH_SECONDS if inside else 0.0
                ahead = self._collectives() - self._first_collective > int(
                    self._store.get("failed")
                )
                if ahead or waited > _STUCK_SECONDS:
                    self._close_connections()
                    return

    def _close_connections(self) -> None:
        self._store.set("closed", "")
        self._group.abort()
        # gloo ignores that, but closes every connection when a receive times out.
        with contextlib.suppress(RuntimeError):
            peer = (self._ranks.index(self._rank) + 1) % len(self._ranks)
            self._group.recv([torch.empty(1)], peer, _UNUSED_TAG).wait(timedelta(milliseconds=1))

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._alone:
            return
        self._left.set()
        self._watcher.join()
        try:
            self._publish(exception)
            if exception is not None and not isinstance(exception, Exception):
                self._store.add("read", 1)
                return
            error = self._gather()
        except RuntimeError as failure:
            if exception is not None:
                return  # This rank's own error says more than the loss of the store.
            raise errors.ranks_unreachable(self._rank) from failure
        if error is not None:
            raise error.with_traceback(traceback) from (
                error.__cause__ if isinstance(exception, Error | None) else exception
            )

    def _publish(self, exception: BaseException | None) -> None:
        is_freed = (
            isinstance(exception, RuntimeError)
            and not isinstance(exception, Error)
            and self._store.check(["closed"])
        )
        report = b""
        if exception is not None and not is_freed:
            if isinstance(exception, Error):
                error: Error = pickle.loads(pickle.dumps(exception))
                error.with_context(f"on rank {self._rank} of {dist.get_world_size()}")
            else:
                error = errors.rank_failed(self._rank, str(as_text(exception)))
                error.__cause__ = exception
            report = pickle.dumps(error)
            self._store.compare_set("failed", "", str(self._collectives() - self._first_collective))
        self._store.set(str(self._rank), report)

    def _gather(self) -> Error | None:
        keys = [str(rank) for rank in self._ranks]
        deadline, pause = time.monotonic() + self._timeout, 0.0001
        while not self._store.check(keys) and time.monotonic() < deadline:
            time.sleep(pause := min(pause * 2, 0.01))
        absent = (
            []
            if self._store.check(keys)
            else [r for r in self._ranks if not self._store.check([str(r)])]
        )
        found: list[Error] = []
        if self._store.check(["failed"]):
            reports = (self._store.get(str(rank)) for rank in self._ranks if rank not in absent)
            found = [pickle.loads(report) for report in reports if report]
        if absent:
            found.append(errors.ranks_missing(absent, self._timeout))
        closed = bool(found) and self._store.check(["closed"])
        self._wait_for_readers(len(keys) - len(absent))
        if not found:
            return None
        first, *others = sorted(found, key=lambda error: not isinstance(error, InternalError))
        for other in others:
            first.with_related(other)
        if closed:
            first.with_context("the process group was closed, to free the ranks that were waiting")
            first._record.fatal = True
        return first

    def _wait_for_readers(self, count: int) -> None:
        """The first rank tidies up. It usually holds the store too, which must outlast the rest."""
        deadline = time.monotonic() + min(self._timeout, 10)
        with contextlib.suppress(RuntimeError):  # The outcome is known, whatever the store does.
            readers = self._store.add("read", 1)
            if self._rank != self._ranks[0]:
                return
            while readers < count and time.monotonic() < deadline:
                time.sleep(0.0005)
                readers = self._store.add("read", 0)
            if readers == len(self._ranks):
                for key in ("read", "failed", "closed", *map(str, self._ranks)):
                    self._store.delete_key(key)
