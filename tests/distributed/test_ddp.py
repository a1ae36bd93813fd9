"""Training steps of a real `DistributedDataParallel` model, each in a block."""

import pytest

from support.ranks import agreed, results

pytestmark = pytest.mark.heavy

SETUP = """
    layers = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))
    model = torch.nn.parallel.DistributedDataParallel(layers, broadcast_buffers={buffers})
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def step(fail_at=None, fail=lambda: 1 / 0):
        reach = lambda place: rank == 1 and place == fail_at and fail()
        optimizer.zero_grad()
        reach("load")
        loss = model(torch.rand(4, 2) + rank).pow(3).sum()
        reach("forward")
        loss.backward()
        reach("backward")

    def train(*arguments):
        with all_ranks():
            step(*arguments)
        optimizer.step()
        return [parameter.tolist() for parameter in model.parameters()]

    train(), train()
"""


def run(job, *snippets, buffers=True):
    # DDP imports this, which takes seconds. The ranks inherit it from their parent.
    ready, *ended = job(SETUP.format(buffers=buffers), *snippets, imports=["torch._dynamo"])
    assert results(ready) == [None] * 3
    return ended


@pytest.mark.parametrize("place", ["load", "forward"])
def test_a_failure_before_the_backward_pass_is_fatal(job, place):
    (outcomes,) = run(job, f"train({place!r})")
    assert agreed(outcomes, "rank_failed", fatal=True, rank=1)["related"] == []


def test_training_goes_on_after_a_failure_that_follows_the_backward_pass(job):
    before, outcomes, after = run(job, "result = train()", "train('backward')", "result = train()")
    agreed(outcomes, "rank_failed", fatal=False, rank=1)
    first, *others = results(after)
    assert others == [first, first]
    assert first != results(before)[0]


def test_a_rank_is_killed_in_a_step(job):
    (outcomes,) = run(job, "train('forward', die)")
    agreed(outcomes, "ranks_missing", fatal=True, on=(0, 2), dead=[1])


@pytest.mark.parametrize("buffers", [False, True])
def test_a_rank_has_fewer_batches(job, buffers):
    epoch = "with all_ranks():\n for _ in range(2 if rank == 1 else 3): step()"
    (outcomes,) = run(job, epoch, buffers=buffers)
    assert agreed(outcomes, "collective_skipped", fatal=True, ranks=[1])["related"] == []
