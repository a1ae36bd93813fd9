"""Each operation's values and dtype, against NumPy and PyTorch."""

import itertools
import threading

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

from errbridge.fusion import DataType, FusionDefinition
from support.fusions import define, numpy_softmax, run, softmax, uniform

UNARY = """
abs neg ceil floor round trunc frac sign signbit square reciprocal sqrt rsqrt exp exp2 expm1 log
log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma
relu sigmoid silu gelu isnan isinf isfinite isposinf isneginf isreal logical_not
"""
BINARY = """
add sub mul truediv floor_div fmod remainder pow atan2 nextafter maximum minimum eq ne lt le gt
ge logical_and logical_or logical_xor
"""
INTEGER = "bitwise_and bitwise_or bitwise_xor add sub mul floor_div fmod remainder maximum truediv"
TORCH_NAMES = {"truediv": "true_divide", "floor_div": "floor_divide"}
VALUES = [-2.5, -1.0, -0.5, -0.0, 0.0, 0.25, 0.5, 1.0, 1.5, 2.5, 7.0]


def in_torch(name):
    return getattr(torch, TORCH_NAMES.get(name, name), None) or getattr(torch.nn.functional, name)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", UNARY.split())
def test_unary(name, dtype):
    special = [] if name in ("sign", "gelu", "silu") else [np.inf, -np.inf, np.nan]
    x = torch.tensor(VALUES + special, dtype=dtype)
    actual = run(lambda ops, x: getattr(ops, name)(x), x)
    torch.testing.assert_close(actual, in_torch(name)(x), equal_nan=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *itertools.product(BINARY.split(), [torch.float32, torch.float64]),
        *itertools.product(INTEGER.split(), [torch.int8, torch.uint8, torch.int32, torch.int64]),
    ],
)
def test_binary(name, dtype):
    values = [*VALUES, np.nan] if dtype.is_floating_point else [-127, -7, -1, 1, 2, 7, 127]
    x = torch.tensor(values).to(dtype)
    actual = run(lambda ops, x, y: getattr(ops, name)(x, y), x[:, None], x)
    torch.testing.assert_close(actual, in_torch(name)(x[:, None], x), equal_nan=True)


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tan", "tanh", "abs", "imag"])
def test_complex(name):
    z = uniform(20) + 1j * uniform(21)[1:]
    actual = run(lambda ops, z: getattr(ops, name)(z / (z + 3) * z**2), z)
    np.testing.assert_allclose(actual, getattr(np, name)(z / (z + 3) * z**2), 1e-4, strict=True)


def test_promotion_is_pytorchs():
    names = "bool uint8 int8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
    dtypes = [getattr(torch, name) for name in names.split()]
    for a, b in itertools.product(dtypes, repeat=2):
        x = torch.ones(2, dtype=a)
        for y in (torch.ones(2, dtype=b), torch.ones((), dtype=b)):
            if (x + y).dtype != torch.complex32:
                torch.testing.assert_close(run(lambda _, x, y: x + y, x, y), x + y)
        for number in (True, 2, 1.5):
            torch.testing.assert_close(run(lambda _, x, n=number: n * x, x), number * x)


def test_choosing_between_numbers():
    mask = torch.tensor([True, False])
    for a, b in [(1.5, 0), (1, 0), (True, False)]:
        chosen = run(lambda ops, x, a=a, b=b: ops.where(x, a, b), mask)
        torch.testing.assert_close(chosen, torch.where(mask, a, b))


NARROW = [
    t.value for t in DataType if t.value.startswith(("float8", "float4", "float16", "bfloat"))
]


@pytest.mark.parametrize("name", [name for name in NARROW if not name.endswith("x2")])
def test_every_narrow_float_converts_as_in_ml_dtypes(name):
    bits = np.arange(2 ** ml_dtypes.finfo(name).bits, dtype=f"u{np.dtype(name).itemsize}")
    with np.errstate(all="ignore"):
        wide = bits.view(name).astype("float32")
        np.testing.assert_array_equal(
            run(lambda ops, x: ops.cast(x, "float32"), bits.view(name)), wide
        )
        ordered = np.unique(wide[np.isfinite(wide)])
        ties = ordered[1:] / 2 + ordered[:-1] / 2
        around = [
            ordered,
            ties,
            np.nextafter(ties, np.inf),
            np.nextafter(ties, -np.inf),
            ordered * 4,
        ]
        values = np.concatenate(around)
        values = values[values > 1e-37] if name == "float8_e8m0fnu" else values
        actual = run(lambda ops, x: ops.cast(x, name), values)
        np.testing.assert_array_equal(
            actual.astype("float32"), values.astype(name).astype("float32")
        )


def test_integer_edges_are_defined():
    lowest = np.array([-(2**63)])
    assert run(lambda _, x: x // -1, lowest) == lowest
    assert run(lambda ops, x: ops.div(x, 2), np.array([-7])) == -3
    assert run(lambda _, x: (1 << x, -8 >> x), np.array([2, 64, -1]))[0].tolist() == [4, 0, 0]
    floats = np.array([np.nan, 1e30, -1e30, -2.9])
    assert run(lambda ops, x: ops.cast(x, "int32"), floats).tolist() == [0, 2**31 - 1, -(2**31), -2]


@pytest.mark.parametrize("shape", [(1, 1), (700, 3), (3, 1025), (2, 40_000), (1, 2_200_000)])
def test_softmax_for_each_way_of_tiling(shape):
    x = uniform(*shape)
    np.testing.assert_allclose(run(softmax, x), numpy_softmax(x), rtol=2e-5)


def test_a_long_sum_stays_accurate():
    total = run(lambda ops, x: ops.sum(x), np.broadcast_to(np.float32(0.1), 50_000_000))
    assert total == pytest.approx(5e6, rel=1e-5)


def test_reductions_take_a_dtype_and_a_correction():
    x = torch.arange(12, dtype=torch.int8).reshape(3, 4) * 10
    torch.testing.assert_close(run(lambda ops, x: ops.sum(x, [1]), x), x.sum(1))
    as_double = run(lambda ops, x: ops.sum(x, dims=[0], keepdim=True, dtype=DataType.Double), x)
    torch.testing.assert_close(as_double, x.sum(0, True, dtype=torch.double))
    actual = run(lambda ops, x: ops.var_mean(x, dims=[1], correction=1), x.float())
    torch.testing.assert_close(actual, torch.var_mean(x.float(), 1))


@pytest.mark.parametrize("shape", [(0,), (), (3, 0)])
def test_empty_and_single_elements(shape):
    x = np.ones(shape, "float32")
    fd = define(lambda ops, x: (x + 1, ops.sum(x)), x)
    plus, total = fd.execute([x])
    assert (plus.shape, plus.tolist(), total) == (shape, (x + 1).tolist(), x.size)
    assert all(kernel.grid[0] > 0 for kernel in fd.lower([x], target="A100"))


@pytest.mark.parametrize("make", [np.asarray, torch.as_tensor, jnp.asarray])
def test_results_are_of_the_inputs_library(make):
    x, w, bias = uniform(2, 3, 4), uniform(5, 4), uniform(5)
    outputs = run(
        lambda ops, x, w, b: (ops.linear(x, w, b), ops.sum(x > 0)), *map(make, (x, w, bias))
    )
    assert [type(output) for output in outputs] == [type(make(x))] * 2
    np.testing.assert_allclose(outputs[0], x @ w.T + bias, rtol=1e-5, atol=1e-6)
    assert "int64" in str(outputs[1].dtype)


def test_bfloat16_products_and_tensors_that_require_grad():
    x = uniform(4, 4, dtype="bfloat16")
    expected = (x.astype("float32") @ x.astype("float32")).astype("bfloat16")
    np.testing.assert_array_equal(run(lambda _, x: x @ x, x), expected, strict=True)
    weight = torch.nn.Parameter(torch.eye(3))
    torch.testing.assert_close(run(lambda _, w: w @ w + 1, weight), weight.detach() + 1)


def test_an_output_over_an_overlapping_input():
    with FusionDefinition() as fd:
        dst, src = fd.define_tensor([-1, 3]), fd.define_tensor([-1, 3])
        fd.add_output(src, alias_input=dst)
    rows = uniform(2000, 3)
    expected = np.concatenate([rows[:1], rows[:-1]])
    assert fd.execute([rows[1:], rows[:-1]]) == []
    np.testing.assert_array_equal(rows, expected)


def test_sizes_from_scalar_and_vector_inputs():
    with FusionDefinition() as fd:
        x, rows, shape = (
            fd.define_tensor([-1]),
            fd.define_scalar(None, DataType.Int),
            fd.define_vector(2),
        )
        fd.add_output(fd.ops.reshape(x, [rows, x.size(0) // rows]))
        fd.add_output(fd.ops.full(shape, rows, DataType.Int32))
    for rows in (2, 3, np.int32(2)):
        reshaped, filled = fd.execute([uniform(6), rows, [1, rows]])
        assert (reshaped.shape, filled.tolist()) == ((rows, 6 // rows), [[rows] * rows])


def test_a_script_as_nvfuser_prints_it():
    def nvfuser_fusion_id0(fd):
        T0 = fd.define_tensor(
            shape=[1, -1, -1],
            contiguity=[None, True, True],
            dtype=DataType.BFloat16,
            is_cpu=False,
            stride_order=[2, 1, 0],
        )
        S1 = fd.define_scalar(None, dtype=DataType.Double)
        T2 = fd.ops.cast(T0, dtype=DataType.Float)
        T3, T4 = fd.ops.var_mean(T2, dims=[2], correction=0, keepdim=False)
        S5, S6 = fd.define_scalar(1, dtype=DataType.Int), fd.define_scalar(4, dtype=DataType.Int)
        V7 = fd.define_vector([S5, S6, S5], dtype=DataType.Int)
        T8 = fd.ops.broadcast_in_dim(T3, shape=V7, broadcast_dims=[0, 1])
        T9 = fd.ops.broadcast_in_dim(T4, shape=fd.ops.shape(T0), broadcast_dims=[0, 1])
        T10 = fd.ops.mul(fd.ops.sub(T2, T9), fd.ops.rsqrt(fd.ops.add(T8, S1)))
        T11 = fd.ops.slice(
            T10,
            start_indices=[0, 0, 0],
            end_indices=[1, 4, 6],
            strides=[1, 1, 1],
            manual_normalization=0,
        )
        T12 = fd.ops.pad(T11, [0, 2, 0, 0, 0, 0], fd.define_scalar(0.0, dtype=DataType.Double))
        T13 = fd.ops.cat([T12, T10], dim=-1, manual_padding=0)
        T14 = fd.ops.squeeze(T13, dims=[0], squeeze_expanded=True)
        T15 = fd.ops.sum(T14, dims=[1], keepdim=False, dtype=DataType.Null)
        fd.add_output(fd.ops.stride_order(fd.ops.set(T14), stride_order=[0, 1]))
        fd.add_output(T15)

    with FusionDefinition() as fd:
        nvfuser_fusion_id0(fd)
    x = torch.randn(32, dtype=torch.bfloat16).as_strided((1, 4, 8), (32, 8, 1))
    normal = torch.nn.functional.layer_norm(x[0].float(), [8], eps=1e-5)
    expected = torch.cat([normal[:, :6], torch.zeros(4, 2), normal], -1)
    outputs = fd.execute([x, 1e-5])
    torch.testing.assert_close(outputs, [expected, expected.sum(1)])
    assert outputs[0].stride() == (1, 4)


def test_a_subclass_with_declarations_by_example():
    example = torch.randn(6, 4, 1).permute(1, 0, 2)[:, ::2].expand(4, 3, 5)

    class Doubling(FusionDefinition):
        def definition(self):
            self.add_output(self.from_pytorch(example) * 2)

    torch.testing.assert_close(Doubling().execute([example]), [example * 2])


def test_a_long_chain_needs_no_recursion():
    with FusionDefinition() as fd:
        x = fd.define_tensor([-1], dtype=DataType.Int)
        for _ in range(100_000):
            x = x + 1
        fd.add_output(x)
    assert fd.execute([np.arange(2)])[0].tolist() == [100_000, 100_001]


def test_threads_share_a_definition():
    fd = define(softmax, uniform(1, 1))
    results = {}

    def work(columns):
        x = uniform(300, columns)
        results[columns] = all(np.allclose(fd.execute([x])[0], numpy_softmax(x)) for _ in range(20))

    threads = [threading.Thread(target=work, args=(100 + index,)) for index in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert list(results.values()) == [True] * 8
