"""What a rank keeps between blocks: the job's keys, and whether its groups are closed."""

import contextlib
import functools
import pickle
import threading
import weakref
from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch.distributed as dist

from errbridge.distributed import _hooks, _pytorch
from errbridge.distributed._findings import Finding, to_pass_on


class Job:
    """This rank, from one `init_process_group` to the next. It does not keep a group alive."""

    def __init__(self, world: Any) -> None:
        _pytorch.check_private_parts()
        _hooks.wrap_rendezvous()
        self.rank: int = world.rank()
        self.size: int = world.size()
        #: How many outermost blocks this rank has entered on each group.
        self.entered: Counter[str] = Counter()
        #: Why this rank has closed its groups, once it has.
        self.cause: list[Finding] | None = None
        #: The stores of the groups that were made inside a block.
        self.kept: list[object] = []
        self._world = weakref.ref(world)
        self._closing = threading.Lock()

    @functools.cached_property
    def store(self) -> Any:
        """The keys of this attempt at the job."""
        world: Any = self._world()
        return dist.PrefixStore(f"errbridge/{_pytorch.attempt(world)}", world.get_group_store())

    def close(self, cause: list[Finding], groups: Iterable[Any]) -> None:
        """Closes this rank's groups. It says so first, so that nobody takes it for dead."""
        with self._closing:
            if self.cause is None or (cause and not self.cause):
                self.cause = to_pass_on(cause)
                with contextlib.suppress(RuntimeError):
                    self.store.set(f"closed/{self.rank}", pickle.dumps(self.cause))
                    self.store.add("closings", 1)  # Unlike `set`, this waits for the store.
            _pytorch.close_groups(groups)

    def has_closings(self) -> bool:
        """Whether any rank has closed its groups."""
        return bool(self.store.check(["closings"]))

    def cause_of(self, rank: int) -> list[Finding] | None:
        """Why a rank has closed its groups, if it has."""
        key = f"closed/{rank}"
        return pickle.loads(self.store.get(key)) if self.store.check([key]) else None


_jobs: weakref.WeakKeyDictionary[Any, Job] = weakref.WeakKeyDictionary()


def current() -> Job:
    """The job of the default process group."""
    world = dist.group.WORLD
    return _jobs.get(world) or _jobs.setdefault(world, Job(world))
