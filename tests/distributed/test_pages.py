"""The examples of each error that needs ranks."""

import pytest

from errbridge.catalog import _installed
from errbridge.catalog._load import load
from support.ranks import agreed, results

ENTRIES = load(_installed.builtin()).entries
ALL = (0, 1, 2, 3)
EXPECTED = {
    "rank_failed": (ALL, False, {"rank": 0, "text": "ZeroDivisionError: division by zero"}),
    "shard_sizes": (ALL, False, {"tensor": "x", "axis": 0, "sizes": [3, 3, 3, 1]}),
    "shards_differ": (ALL, False, {"values": ["float32", *["float16"] * 3]}),
    "ranks_missing": ((0,), True, {"ranks": [1, 2, 3]}),
    "block_skipped": (ALL, False, {"ranks": [1]}),
    "pytorch_changed": (ALL, False, {"part": "_world.pg_group_ranks"}),
    "collective_skipped": (ALL, True, {"ranks": [1]}),
    "group_broken": (ALL, True, {}),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.heavy] * EXPECTED[name][1]) for name in EXPECTED]
)
def test_examples(job, name):
    on, fatal, fields = EXPECTED[name]
    (failing,) = job(ENTRIES[name].failing, ranks=4)
    failing = {rank: failing[rank] for rank in on}
    agreed(failing, name, fatal=fatal, on=on, **fields)


def test_fixed_examples(job):
    names = [name for name, entry in ENTRIES.items() if "ranks" in entry.needs]
    assert set(names) == {*EXPECTED, "ranks_unreachable"}
    for outcomes in job(*(ENTRIES[name].fixed for name in names), ranks=4):
        assert results(outcomes) == [None] * 4


@pytest.mark.heavy
def test_a_living_rank_that_never_enters(job):
    stay = "store.wait(['done']) if rank else store.set('done', '')"
    failing, _ = job(ENTRIES["ranks_missing"].failing, stay, ranks=2)
    error = agreed({0: failing[0]}, "ranks_missing", fatal=True, on=[0], ranks=[1], timeout=5)
    assert not error["fields"].get("dead")


def test_the_rank_with_the_store_dies(job):
    (failing,) = job(ENTRIES["ranks_unreachable"].failing, ranks=2)
    error = agreed(failing, "ranks_unreachable", fatal=True, on=[1], rank=1)
    assert [(e["code"], e["fields"]) for e in error["related"]] == [
        ("errbridge.ranks_missing", {"ranks": [0], "timeout": 1800, "dead": [0]})
    ]
