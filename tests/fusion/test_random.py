"""Random programs and layouts, against NumPy."""

import random

import pytest

import errbridge
from errbridge.fusion import Schedule
from support import cuda_shim
from support.programs import Program


@pytest.mark.parametrize("batch", range(10))
def test_on_the_host(batch):
    for seed in range(300 * batch, 300 * (batch + 1)):
        program = Program(seed)
        before = [getattr(given, "tobytes", lambda: None)() for given in program.inputs]
        program.check(program.fd.execute(program.inputs))
        assert before == [getattr(given, "tobytes", lambda: None)() for given in program.inputs]


@pytest.mark.parametrize("target", ["P100", "T4", "H100", "sm_121"])
def test_left_alone_the_scheduler_finds_a_legal_launch(target):
    gpu = errbridge.tensor.Target(target)
    for seed in range(200):
        program = Program(seed)
        for kernel in program.fd.lower(program.inputs, target=gpu):
            gpu.check_launch(kernel.grid, kernel.block, kernel.shared_bytes)


@pytest.mark.parametrize("seed", range(24))
def test_the_cuda_source_gives_the_same_results(seed):
    program = Program(seed, sizes=(1, 2, 4, 4, 6, 8, 68))
    rng = random.Random(seed)
    schedule = Schedule(block=rng.choice([None, 7, 64]), persistent=rng.choice([None, True, False]))
    program.check(cuda_shim.run(program.fd, program.inputs, schedule=schedule))
