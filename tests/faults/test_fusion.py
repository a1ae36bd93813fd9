"""Fusion's kernels report through a sink, and give the error that its host back end gives."""

import numpy as np
import pytest
import torch

from errbridge import faults
from errbridge.fusion import FusionDefinition, Target
from errbridge.testing import raises
from support import cuda_shim
from support.fusions import define


@pytest.fixture(params=["host", "cuda"])
def run(request):
    def run(body, *inputs):
        fd = define(body, *inputs)
        return fd.execute(inputs) if request.param == "host" else cuda_shim.run(fd, inputs)

    return run


def test_the_first_wrong_index_is_reported(run):
    ids = np.zeros(5000, "int64")
    ids[[3, 4, 200, 4999]] = [-(2**40), 8, 9, 10]
    with raises("errbridge.index_range", tensor="y", index=-(2**40), size=3) as caught:
        run(lambda ops, x, y: ops.index_select(x, y, 0), np.ones((3, 2), "float32"), ids)
    assert not any("more" in note for note in caught.error.context)


@pytest.mark.parametrize("reduces", [False, True])
def test_the_earlier_operation_is_reported_wherever_it_fails(run, reduces):
    def body(ops, x, y):
        quotient = 7 // ops.index_select(x, y, 0)
        return ops.sum(quotient, [0]) if reduces else quotient

    ids = np.ones(40_000, "int64")
    ids[0] = 0
    with raises("errbridge.division_by_zero"):
        run(body, np.array([0, 1]), ids)
    ids[-1] = 2
    with raises("errbridge.index_range", tensor="y", index=2, size=2):
        run(body, np.array([0, 1]), ids)


@pytest.mark.parametrize("columns", [5, 40_000])
def test_a_fault_after_a_reduction_is_ordered_too(run, columns):
    """The division runs once for each row, and so before the lookups of later rows."""

    def body(ops, x, y, z):
        return 7 // ops.sum(ops.index_select(x, y, 0) * z, [1])

    table, ids = np.ones((2, 1), "int64"), np.zeros(300 if columns == 5 else 3, "int64")
    zeros = np.zeros((len(ids), columns), "int64")
    with raises("errbridge.division_by_zero"):
        run(body, table.repeat(columns, 1), ids, zeros)
    ids[-2:] = [5, 6]
    with raises("errbridge.index_range", tensor="y", index=5, size=2):
        run(body, table.repeat(columns, 1), ids, zeros)


def test_a_sink_that_a_kernel_damaged_is_noticed():
    inputs = [np.ones(2, "int64")]
    fd = define(lambda _, x: 1 // x, *inputs)
    prepared = fd._lower(inputs, Target("A100"), None, None).prepared
    with raises("errbridge.malformed_fault_sink"):
        prepared.check_sink(0, [-1] * (faults.SINK_BYTES // 8))


@pytest.mark.parametrize("target", ["T4", "H100", "RTX 5090"])
def test_nvrtc_takes_a_kernel_with_a_sink(target):
    inputs = [np.ones((3, 2), "float16"), np.ones(8, "int64")]
    fd = define(lambda ops, x, y: ops.index_select(x, 2 // y, 0), *inputs)
    kernels = fd.compile(inputs, target=target)
    assert all("FaultSink* sink) {" in kernel.source and kernel.cubin for kernel in kernels)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_gpu_lives_on_after_a_fusions_fault():
    x, y = torch.randn(1000, 64, device="cuda"), torch.arange(100_000, device="cuda")
    with FusionDefinition() as fd:
        fd.add_output(fd.ops.index_select(fd.from_pytorch(x), fd.from_pytorch(y), 0))
    for _ in range(100):
        with raises("errbridge.index_range", index=1000, size=1000):
            fd.execute([x, y])
    assert torch.equal(fd.execute([x, y % 1000])[0], x[y % 1000])
