"""The generated CUDA: compiled by NVRTC, and run under a shim, and on a GPU if there is one."""

import io

import numpy as np
import pytest
import torch
from elftools.elf.elffile import ELFFile

from errbridge.fusion import DataType, FusionDefinition, Ops, Schedule, Target, _cuda, _nvrtc
from errbridge.testing import raises
from support import cuda_shim, native
from support.fusions import define, numpy_softmax, softmax, uniform
from support.programs import Program

TURING_TO_BLACKWELL = [
    "T4",
    "A100",
    "sm_86",
    "L4",
    "sm_90",
    "H100",
    "B200",
    "sm_103f",
    "RTX 5090",
    "GB10",
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


def everything(ops, x, n, z):
    """Each primitive, on floats, integers and complex numbers."""
    with_float, with_integer = [], []
    for name in sorted(vars(Ops.__base__)):
        method = getattr(ops, name)
        count = {"arg": 1, "arg1": 2}.get(
            getattr(method, "__code__", None) and method.__code__.co_varnames[1]
        )
        if name.startswith("_") or count != method.__code__.co_argcount - 1:
            continue
        is_bitwise = name.startswith("bitwise") or name.endswith("shift")
        if is_bitwise or name in ("div", "floor_div", "remainder", "pow", "abs"):
            with_integer.append(method(*[n, ops.abs(n) + 1][:count]))
        if not is_bitwise:
            with_float.append(ops.cast(method(*[x, x + 1][:count]), DataType.Float))
    complexes = ops.tan(z) + ops.sqrt(z) * ops.log(z) / ops.pow(z, z) + ops.cos(z)
    return (
        ops.cat(with_float),
        ops.cat(with_integer),
        ops.sum(complexes),
        ops.max(n > 0),
        ops.min(n),
    )


EXAMPLES = [uniform(8) / 4 + 0.6, np.arange(-4, 4), uniform(8) + 1j]


def test_every_primitive_compiles_and_agrees_with_the_host():
    fd = define(everything, *EXAMPLES)
    assert all(kernel.cubin[:4] == b"\x7fELF" for kernel in fd.compile(EXAMPLES, target="A100"))
    for actual, expected in zip(cuda_shim.run(fd, EXAMPLES), fd.execute(EXAMPLES), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)


@pytest.mark.parametrize("target", TURING_TO_BLACKWELL)
def test_kernels_compile_for_each_generation(target):
    dtypes = [
        "float16",
        "bfloat16",
        "float8_e4m3fn",
        "float8_e5m2",
        "float8_e8m0fnu",
        "float4_e2m1fn",
    ]
    usable = [dtype for dtype in dtypes if Target(target).supports(dtype)]
    inputs = [uniform(8, 256, dtype=usable[-1]), np.arange(4)]

    def program(ops, x, rows):
        result = softmax(ops, ops.cast(ops.index_select(x, rows, 0), DataType.Float))
        return tuple(ops.cast(result, dtype) for dtype in usable)

    (kernel,) = define(program, *inputs).compile(inputs, target=target)
    assert kernel.cubin[:4] == b"\x7fELF"


@pytest.mark.parametrize("seed", range(100, 110))
def test_random_programs_compile(seed):
    program = Program(seed, sizes=(1, 2, 4, 68))
    kernels = program.fd.compile(program.inputs, target=TURING_TO_BLACKWELL[seed % 10])
    assert {kernel.cubin[:4] for kernel in kernels} <= {b"\x7fELF"}


@pytest.mark.parametrize(
    ("columns", "schedule", "mark"),
    [
        (8, Schedule(), "const int64_t thread"),
        (512, Schedule(), "float kept0["),
        (4096, Schedule(block=8, persistent=True), "float* kept0"),
        (514, Schedule(block=33, persistent=False, vectorize=2, index_bits=64), "Array<float, 2>*"),
    ],
)
def test_each_strategy_gives_the_right_softmax(columns, schedule, mark):
    x = uniform(5, columns)
    fd = define(softmax, x)
    (kernel,) = fd.compile([x], target="A100", schedule=schedule)
    assert mark in kernel.source
    np.testing.assert_allclose(cuda_shim.run(fd, [x], schedule=schedule)[0], numpy_softmax(x), 1e-5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float4_e2m1fn"])
def test_narrow_floats_agree_with_the_host(dtype):
    x = (uniform(64) * 3).astype(dtype)
    fd = define(lambda _, x: x * x * 20, x)
    actual = cuda_shim.run(fd, [x], target="B200")[0]
    np.testing.assert_array_equal(actual.astype("float32"), fd.execute([x])[0].astype("float32"))


def test_a_kernel_reports_its_faults():
    inputs = [uniform(3, 2), np.array([0, 7])]
    with raises("errbridge.index_range", tensor="y", index=7, size=3):
        cuda_shim.run(define(lambda ops, x, y: ops.index_select(x, y, 0), *inputs), inputs)
    with raises("errbridge.division_by_zero", tensor="x"):
        cuda_shim.run(define(lambda _, x: 1 % x, inputs[1]), inputs[1:])


def test_nvrtc_fuses_a_multiply_with_an_add_only_if_asked():
    x = uniform(8)
    fd = define(lambda _, x: x * 0.3 - x, x)

    def machine_code(*options):
        cubin = fd.compile([x], target="A100", options=options)[0].cubin
        sections = ELFFile(io.BytesIO(cubin)).iter_sections()
        return [section.data() for section in sections if section.name.startswith(".text")]

    assert machine_code() == machine_code("--fmad=false") != machine_code("-fmad=true")


def test_a_scaled_softmax_of_masked_rows_needs_its_products_rounded():
    x = np.full((2, 4), -1e10, "float32")
    fd = define(lambda ops, x: softmax(ops, x * 0.3), x)
    assert (cuda_shim.run(fd, [x])[0] == 0.25).all()
    assert np.isnan(cuda_shim.run(fd, [x], options=["--fmad=true"])[0]).all()


def test_a_complaint_points_at_the_users_line():
    with FusionDefinition() as fd:
        x = fd.define_tensor([4])
        smooth = fd.ops.erf(x)
        fd.add_output(fd.ops.neg(smooth))
    with raises("errbridge.kernel_compilation", arch="sm_80") as caught:
        fd.compile([uniform(4)], target="A100", options=["-Dv1=v0"])
    assert caught.error.labels[0].tensor == "smooth"
    assert "already been declared" in caught.error.message


def test_an_nvrtc_that_has_dropped_the_target_is_blamed():
    assert _nvrtc.load()[1] >= (13, 0)
    with raises("errbridge.compiler_too_new", arch="sm_70", last="12.9"):
        define(softmax, uniform(1, 1)).compile([uniform(2, 2)], target="V100")


def test_with_no_gpu_a_launch_is_a_typed_error():
    code = """
        from errbridge.fusion import FusionDefinition
        with FusionDefinition() as fd:
            fd.add_output(fd.ops.iota(4))
        fd.execute([], device="cuda")
    """
    done = native.run_python(code, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "errbridge.DeviceCapabilityError: no usable CUDA device was found" in done.stderr


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("seed", range(40))
def test_random_programs_on_a_gpu(seed):
    program = Program(seed)
    inputs = [
        torch.tensor(x.copy()).cuda() if isinstance(x, np.ndarray) else x for x in program.inputs
    ]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        program.check([output.cpu().numpy() for output in program.fd.execute(inputs)])


@pytest.mark.gpu
@needs_gpu
def test_opting_in_to_shared_memory_on_a_gpu():
    x = torch.randn(4, 14_000, device="cuda")
    (actual,) = define(softmax, x).execute([x], schedule=Schedule(block=32, persistent=True))
    torch.testing.assert_close(actual, x.softmax(-1))
    assert Target.current().capability == torch.cuda.get_device_capability()
    assert Target.current().limits == Target(Target.current().capability).limits


@pytest.mark.gpu
@needs_gpu
def test_a_scaled_softmax_of_masked_rows_on_a_gpu():
    x = torch.full((4, 256), -1e10, device="cuda")
    (actual,) = define(lambda ops, x: softmax(ops, x * 0.3), x).execute([x])
    torch.testing.assert_close(actual, torch.full_like(x, 1 / 256))


@pytest.mark.gpu
@needs_gpu
def test_evicting_programs_on_a_gpu(monkeypatch):
    monkeypatch.setattr(_cuda, "KEPT_PROGRAMS", 1)
    inputs = [torch.randn(size, device="cuda") for size in (1, 2, 3, 1)]
    fd = define(lambda _, x: x + 1, inputs[0])
    torch.testing.assert_close([fd.execute([x])[0] for x in inputs], [x + 1 for x in inputs])


@pytest.mark.gpu
@needs_gpu
def test_running_out_of_memory_on_a_gpu():
    x = torch.ones(1, device="cuda").expand(1 << 39)
    with raises("errbridge.allocation_failed", size=1 << 41):
        define(lambda _, x: x + 1, x).execute([x])
