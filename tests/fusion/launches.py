"""The launch path, down to a stand-in driver. test_launching.py runs this in a new process.

PyTorch's part is played by its CPU build, whose tensors stand for the device's.
"""

import contextlib
import gc
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import errbridge
from errbridge.fusion import DataType, FusionDefinition, Schedule, Target, _cuda, _libraries
from errbridge.testing import raises
from support import cuda_shim
from support.cuda_driver import MEMORY, Driver
from support.fusions import define, softmax

STREAM = 0x5000


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return Driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def driver(stand_in, monkeypatch):
    on_host = _libraries.Torch.__init__
    monkeypatch.setattr(_libraries.Torch, "__init__", lambda self, _=None: on_host(self))
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda index: SimpleNamespace(cuda_stream=STREAM + index)
    )
    monkeypatch.setattr(stand_in, "failures", {})
    monkeypatch.setattr(stand_in, "launches", [])
    return stand_in


@pytest.fixture
def compute(driver, monkeypatch, tmp_path):
    """Launches a program, whose kernels get the parameters that reach the driver."""

    def run(fd, *inputs, schedule=None):
        lowered = fd._lower(inputs, Target("H100"), schedule, None)
        kernels = cuda_shim.compile_kernels(lowered, tmp_path)

        def execute(launch, parameters):
            assert kernels[launch.name](launch.grid[0], launch.block[0], parameters)

        monkeypatch.setattr(driver, "execute", execute)
        return launch(fd, *inputs, schedule=schedule)

    return run


def launch(fd, *inputs, schedule=None):
    return fd._launch(inputs, "cuda:0", "one key", schedule, None)


def counting():
    """A program with no tensors for inputs, which `execute` can be told to run on a device."""
    with FusionDefinition() as fd:
        fd.add_output(fd.ops.iota(fd.define_scalar(dtype=DataType.Int)))
    return fd


def test_a_device_describes_itself_as_the_table_does(driver):
    measured, listed = Target.current(), Target("H100")
    assert (measured.arch, measured.limits) == (listed.arch, listed.limits)
    assert (measured.memory_bytes, Target(measured.name)) == (MEMORY, listed)
    with raises("errbridge.cuda_invalid_device", number=101):
        counting().execute([4], device=2)


def test_a_launch_is_on_the_current_stream_of_its_device(driver):
    fd = counting()
    (kernel,) = fd.lower([4096], target="H100")
    for index in (1, 0, 1):
        fd.execute([4096], device=index)
        seen = driver.launches[-1]
        assert (seen.name, seen.grid, seen.block) == (kernel.name, kernel.grid, kernel.block)
        assert (seen.device, seen.stream) == (index, STREAM + index)
    assert len({seen.module for seen in driver.launches}) == 2


def test_parameters_of_every_size_arrive(compute):
    given = [True, 1.5, -7, 2.25, 1 - 2j]
    dtypes = ["bool", "float16", "int32", "float64", "complex128"]
    x = torch.arange(8, dtype=torch.float64)
    with FusionDefinition() as fd:
        tensor = fd.from_pytorch(x)
        for dtype in dtypes:
            fd.add_output(tensor * fd.define_scalar(dtype=dtype))
    for actual, factor in zip(compute(fd, x, *given), given, strict=True):
        torch.testing.assert_close(actual, x * factor)


def test_a_kernel_opts_in_to_more_than_48_kib_of_shared_memory(driver, compute):
    x = torch.randn(2, 14_000)
    (actual,) = compute(define(softmax, x), x, schedule=Schedule(block=32, persistent=True))
    assert driver.launches[0].shared_bytes > 48 << 10
    torch.testing.assert_close(actual, x.softmax(-1))


def test_kernels_and_products_take_turns(compute):
    x = torch.randn(4, 4)
    (actual,) = compute(define(lambda ops, x: ops.relu((x + 1) @ x), x), x)
    torch.testing.assert_close(actual, ((x + 1) @ x).relu())


def test_a_fault_comes_back(compute):
    x, y = torch.ones(3, 2), torch.tensor([0, 7])
    with raises("errbridge.index_range", tensor="y", index=7, size=3):
        compute(define(lambda ops, x, y: ops.index_select(x, y, 0), x, y), x, y)


def test_an_integer_product_is_refused_before_anything_runs(driver):
    x = torch.ones(4, 4, dtype=torch.int64)
    with raises("errbridge.no_device_matmul", dtype="int64"):
        launch(define(lambda _, x: (x + 1) @ x, x), x)
    assert not driver.launches


def test_a_program_is_unloaded_once_it_is_evicted_or_dropped(driver, monkeypatch):
    monkeypatch.setattr(_cuda, "KEPT_PROGRAMS", 2)
    fd = counting()
    for size in (1, 2, 1, 3):
        fd.execute([size], device=0)
    one, two, again, three = (seen.module for seen in driver.launches)
    assert again == one and driver.modules & {one, two, three} == {one, three}
    del fd
    gc.collect()
    counting().execute([1], device=0)
    assert not driver.modules & {one, three}


def test_a_kernel_in_a_cuda_graph_stays_loaded(driver):
    driver.capturing = True
    counting().execute([1], device=0)
    driver.capturing = False
    gc.collect()
    counting().execute([1], device=0)
    assert driver.launches[0].module in driver.modules


@pytest.mark.parametrize(
    ("function", "number", "code"),
    [
        ("cuLibraryLoadData", 209, "cuda_no_kernel_image"),
        ("cuLibraryGetKernel", 2, "cuda_out_of_memory"),
        ("cuLaunchKernelEx", 701, "cuda_launch_resources"),
        ("cuLaunchKernelEx", 700, "cuda_context_lost"),
    ],
)
def test_the_drivers_errors_are_typed(driver, function, number, code):
    fd = counting()
    driver.failures[function] = number
    with raises(f"errbridge.{code}", number=number) as caught:
        fd.execute([4], device=0)
    assert caught.error.fatal == (number == 700)
    driver.failures.clear()
    assert fd.execute([4], device=0)[0].shape == (4,)


def raising(failure):
    def fail(*_arguments, **_keywords):
        raise failure

    return fail


@pytest.mark.parametrize("place", ["empty", "matmul", "current_stream", "copy_"])
@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("CUDA error: an illegal memory access was encountered\nCUDA kernel errors might be", 700),
        ("CUDA error: device-side assert triggered", 710),
        ("CUDA out of memory. Tried to allocate 2.00 GiB", 2),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", 2),
        ("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(...)`", 999),
    ],
)
def test_pytorchs_errors_are_typed_wherever_they_surface(driver, monkeypatch, place, words, number):
    inputs = torch.ones(4, 4), torch.ones(4, 4)
    with FusionDefinition() as fd:
        x, y = map(fd.from_pytorch, inputs)
        fd.add_output(x @ x, alias_input=y)
    owner = {"current_stream": torch.cuda, "copy_": torch.Tensor}.get(place, torch)
    monkeypatch.setattr(owner, place, raising(failure := RuntimeError(words)))
    if number == 2:
        is_for_a_tensor = place in ("empty", "matmul")
        with raises(
            f"errbridge.{'allocation_failed' if is_for_a_tensor else 'cuda_out_of_memory'}"
        ):
            launch(fd, *inputs)
        return
    with pytest.raises(errbridge.ExecutionError) as caught:
        launch(fd, *inputs)
    error = caught.value
    assert (error.fields["number"], error.fatal, error.__cause__) == (number, number < 999, failure)


def test_a_pytorch_with_no_cuda_is_blamed(stand_in):
    with raises("errbridge.no_back_end", library=f"PyTorch {torch.__version__}"):
        counting().execute([4], device=0)


def test_numpy_arrays_are_refused(driver):
    with raises("errbridge.no_back_end", library="numpy"):
        launch(define(lambda _, x: -x, np.ones(2)), np.ones(2))
