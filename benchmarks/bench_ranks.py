"""A healthy `all_ranks` block, beside a bare barrier, on real gloo ranks over loopback."""

import multiprocessing
import os
import socket
import time
from collections.abc import Callable

import torch
import torch.distributed as dist

from errbridge.distributed import all_ranks, check_shards
from harness import Timer, compare, table

CALLS = 30


def timer(call: Callable[[], object]) -> Timer:
    """Every rank has to make the same number of calls, so that number is fixed."""

    def timed() -> float:
        dist.barrier()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        return (time.perf_counter() - start) / CALLS

    return timed


def block() -> None:
    with all_ranks():
        pass


def run_rank(rank: int, size: int, listener: socket.socket) -> None:
    port = listener.getsockname()[1]
    listening = {"master_listen_fd": listener.detach()} if rank == 0 else {}
    store = dist.TCPStore("127.0.0.1", port, size, rank == 0, **listening)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=size)
    shard = torch.ones(3, 8)
    calls: dict[str, Callable[[], object]] = {
        "`dist.barrier()`": dist.barrier,
        "An empty `all_ranks` block": block,
        "`check_shards`": lambda: check_shards(shard),
    }
    times = compare({name: timer(call) for name, call in calls.items()}, 15)
    if rank == 0:
        table(f"On {size} ranks", times)
    dist.barrier()


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
for size in (2, 4):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fork = multiprocessing.get_context("fork")
        ranks = [fork.Process(target=run_rank, args=(r, size, listener)) for r in range(size)]
        for process in ranks:
            process.start()
    for process in ranks:
        process.join()
    if any(process.exitcode for process in ranks):
        raise SystemExit("a rank failed")
