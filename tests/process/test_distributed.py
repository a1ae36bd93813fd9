"""Real gloo ranks on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import errbridge
from errbridge.catalog import _installed
from errbridge.catalog._load import load

ENTRIES = load(_installed.builtin()).entries
ENTER = "with errbridge.distributed.all_ranks():\n    "


def job(*snippets, ranks=4):
    """For each snippet, how it ended on each rank that got that far."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, Path(__file__).with_name("rank.py")]
        environment = {
            **os.environ,
            "GLOO_SOCKET_IFNAME": "lo",
            "LISTENING": str(listener.fileno()),
        }
        processes = [
            subprocess.Popen(
                [*command, str(rank), str(ranks), str(listener.getsockname()[1])],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                pass_fds=[listener.fileno()] * (rank == 0),
            )
            for rank in range(ranks)
        ]
    try:
        for process in processes:
            process.stdin.write(json.dumps(snippets))
            process.stdin.close()
            process.stdin = None
        printed = [process.communicate(timeout=120)[0].splitlines() for process in processes]
    finally:
        for process in processes:
            process.kill()
    return [
        [json.loads(lines[i]) for lines in printed if i < len(lines)] for i in range(len(snippets))
    ]


def agreed(outcomes, code, ranks=4):
    assert [outcome and outcome["code"] for outcome in outcomes] == [f"errbridge.{code}"] * ranks
    assert len({outcome["report"] for outcome in outcomes}) == 1
    return outcomes[0]


def test_four_ranks():
    names = ["rank_failed", "shard_sizes", "shards_differ"]
    failed, sizes, differ, *fixed, typed, slow, usable, stuck = job(
        *(ENTRIES[name].failing for name in names),
        *(ENTRIES[name].fixed for name in names),
        ENTER + "if rank % 2: raise errbridge.errors.read_only(f'w{rank}')",
        ENTER + "import time; time.sleep(4 * (rank == 0)); 1 / (rank - 1)",
        "for _ in range(30):\n  "
        + ENTER
        + "result = errbridge.distributed.check_shards(torch.ones(3, 8))",
        ENTER + "dist.barrier(); 1 / (rank - 2); dist.all_reduce(torch.ones(4))",
    )
    assert agreed(failed, "rank_failed")["fields"] == {
        "rank": 0,
        "text": "ZeroDivisionError: division by zero",
    }
    assert agreed(sizes, "shard_sizes")["fields"] == {
        "tensor": "x",
        "axis": 0,
        "sizes": [3, 3, 3, 1],
    }
    assert agreed(differ, "shards_differ")["fields"]["values"] == ["float32", *["float16"] * 3]
    assert fixed == [[None] * 4] * 3

    error = agreed(typed, "read_only")
    assert (error["class"], error["context"]) == ("errbridge.LayoutError", ["on rank 1 of 4"])
    assert [other["fields"] for other in error["related"]] == [{"tensor": "w3"}]
    assert not agreed(slow, "rank_failed")["fatal"]
    assert usable == [[12, 8]] * 4

    error = agreed(stuck, "rank_failed")
    assert (error["fields"]["rank"], error["fatal"], error["related"]) == (2, True, [])


def test_a_rank_that_waits_for_a_message_is_freed():
    (outcomes,) = job(ENTER + "dist.recv(torch.ones(1), 1) if rank == 0 else 1 / 0", ranks=2)
    assert agreed(outcomes, "rank_failed", 2)["fields"]["rank"] == 1


@pytest.mark.parametrize("name", ["ranks_missing", "ranks_unreachable"])
def test_a_rank_that_never_arrives(name):
    fixed, failing = job(ENTRIES[name].fixed, ENTRIES[name].failing, ranks=2)
    assert fixed == [None, None]
    assert failing[0]["code"] == f"errbridge.{name}"


def test_with_no_job_it_does_nothing():
    with pytest.raises(ZeroDivisionError), errbridge.distributed.all_ranks():
        divmod(1, 0)
    assert errbridge.distributed.check_shards(errbridge.tensor.TensorInfo((3, 8), "int8")) == (3, 8)
