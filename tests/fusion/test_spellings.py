"""The ways in which nvFuser, PyTorch and NumPy spell things, and arguments that mean nothing."""

import math

import numpy as np
import pytest
import torch

from errbridge.fusion import DataType, FusionDefinition
from errbridge.testing import raises
from support.fusions import define, run, uniform

X = torch.tensor(uniform(2, 3, 8))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda _, x: x[..., :4], X[..., :4]),
        (lambda _, x: x[1:], X[1:]),
        (lambda _, x: x[:1, ..., -5:-1:2], X[:1, ..., -5:-1:2]),
        (lambda _, x: x[:, :, x.shape[-1] // 2 :], X[:, :, 4:]),
        (lambda _, x: x.T, X.permute(2, 1, 0)),
        (lambda _, x: x.mT, X.mT),
        (lambda _, x: x * x.shape[-1] * len(x.shape), X * 24),
        (lambda ops, x: ops.reshape(x, [*x.shape[:-1], 2, -1]), X.reshape(2, 3, 2, 4)),
        (lambda ops, x: ops.reshape(x, x.shape[:-1] + (2, -1)), X.reshape(2, 3, 2, 4)),  # noqa: RUF005
        (lambda ops, x: ops.expand(x, [5] + x.shape), X.expand(5, 2, 3, 8)),  # noqa: RUF005
        (lambda _, x: x * x.shape[-1] ** -1, X / 8),
        (lambda _, x: x[..., : x.size(0) ** 2], X[..., :4]),
        (lambda _, x: x / math.prod(x.shape), X / 48),
        (lambda ops, x: ops.sum(x, []), X),
        (lambda ops, x: ops.var(x, dim=1), X.var(1)),
        (lambda ops, x: ops.var_mean(x, dim=(0, 1))[1], X.mean((0, 1))),
        (lambda ops, x: ops.prod(x, DataType.Double), X.prod(dtype=torch.double)),
        (lambda ops, x: ops.max(x, DataType.Null), X.max()),
        (lambda ops, x: x[..., : ops.cast(x.size(2) * 0.25, DataType.Int)], X[..., :2]),
        (lambda ops, x: x[..., : ops.cast(ops.ceil(ops.sqrt(x.size(2))), "int8")], X[..., :3]),
        (lambda ops, x: x[..., : ops.where(x.size(0) > 1, x.size(2) >> 1, 1)], X[..., :4]),
    ],
)
def test_what_works(ours, theirs):
    torch.testing.assert_close(run(ours, X), theirs)


@pytest.mark.parametrize(
    ("function", "written", "advice"),
    [
        (lambda _, x: x.sum(-1), "Tensor.sum", "`fd.ops.sum(x, ...)`"),
        (lambda _, x: x.view(6, 8), "Tensor.view", "`fd.ops.reshape(x, ...)`"),
        (lambda _, x: x.half(), "Tensor.half", "`fd.ops.cast(x, DataType.Half)`"),
        (lambda _, x: x.softmax(-1), "Tensor.softmax", "fd.ops.exp"),
        (lambda _, x: x.transpose(0, 1), "Tensor.transpose", "all the axes in their new order"),
        (lambda _, x: x.div(2), "Tensor.div", "`fd.ops.truediv(x, other)`"),
        (lambda _, x: x.where(x > 0, 0), "Tensor.where", "`fd.ops.where(condition, x, other)`"),
        (lambda _, x: x.masked_fill(x > 0, 0), "Tensor.masked_fill", "where(mask, value, x)"),
        (lambda _, x: x.gather(0, x), "Tensor.gather", "`fd.ops.gather(x, index, dim)`"),
        (lambda _, x: x.numel(), "Tensor.numel", "`math.prod(x.shape)`"),
        (lambda _, x: x.size(), "Tensor.size()", "`.shape`"),
        (lambda _, x: x[0], "tensor[i]", "fd.ops.squeeze"),
        (lambda _, x: x[:, None], "tensor[None]", "fd.ops.broadcast"),
        (lambda _, x: x[x > 0], "tensor[indices]", "fd.ops.where"),
        (lambda _, x: x.__setitem__(0, 1) or x, "tensor[...] = value", "fd.ops.where"),
        (lambda _, x: x / math.sqrt(x.shape[-1]), "float(value)", "fd.ops.sqrt"),
        (lambda _, x: x / int(x.size(0)), "int(value)", "fd.ops.cast"),
        (lambda ops, x: ops.sum(x, axis=0), "axis=", "`dims=`"),
        (lambda ops, x: ops.var_mean(x, 0, unbiased=False), "unbiased=", "`correction=`"),
    ],
)
def test_what_is_spelt_differently(function, written, advice):
    with raises("errbridge.other_spelling", written=written) as caught:
        define(function, X)
    assert advice in caught.error.help
    assert caught.error.labels[0].file == __file__
    assert not caught.error.related


@pytest.mark.parametrize(
    ("function", "code", "fields", "advice"),
    [
        (lambda o, x: o.iota(3, 0.5), "scalar_dtype", {"tensor": "0.5"}, "pass a `dtype=`"),
        (lambda o, x: o.full([2], 1j), "scalar_dtype", {"tensor": "1j"}, "pass a `dtype=`"),
        (lambda o, x: o.pad(x, [1, 0], 1j), "scalar_dtype", {"tensor": "1j"}, "cast the tensor"),
        (lambda o, x: o.mean(x, dtype=int), "operand_dtype", {"actual": "int64"}, "`dtype=`"),
        (lambda o, x: o.transpose(x), "unknown_operation", {"nearest": ["permute"]}, "new order"),
        (lambda o, x: o.max(x, 0.0), "invalid_setting", {"name": "dims"}, "`fd.ops.maximum`"),
    ],
)
def test_help_points_to_the_argument_at_fault(function, code, fields, advice):
    with raises(f"errbridge.{code}", **fields) as caught:
        define(function, X)
    assert advice in caught.error.help


def test_a_refused_constant_is_called_by_its_value():
    with raises("errbridge.scalar_dtype", tensor="2.5"), FusionDefinition() as fd:
        fd.add_output(fd.define_scalar(2.5, DataType.Int))


def test_a_number_that_where_chooses_has_to_fit():
    for dtype, number in [("int8", -10_000), ("uint8", 300), ("int16", 40_000)]:
        with raises("errbridge.scalar_range", dtype=dtype):
            define(lambda ops, x, n=number: ops.where(x > 0, x, n), np.ones(2, dtype))
    x = torch.tensor([0, 1], dtype=torch.uint8)
    assert torch.equal(run(lambda ops, x: ops.where(x > 0, x, -1), x), torch.where(x > 0, x, -1))


def test_a_tensor_claims_no_other_protocol():
    with FusionDefinition() as fd:
        x = fd.define_tensor([2, 3])
    assert not any(hasattr(x, name) for name in ("device", "__array__", "__len__"))
    assert repr(x.shape) == "[2, 3]"
    with pytest.raises(TypeError, match="not iterable"):
        iter(x)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda fd, x: fd.ops.sum(x, [0], DataType.Double), "keepdim"),
        (lambda fd, x: fd.ops.var(x, [0], 1, DataType.Double), "keepdim"),
        (lambda fd, x: fd.ops.sum(x, dims=[0], dim=1), "dim"),
        (lambda fd, x: fd.ops.sum(x, True), "dims"),
        (lambda fd, x: fd.ops.squeeze(x, [], [0]), "squeeze_expanded"),
        (lambda fd, x: fd.ops.cat([x], 0, "no"), "manual_padding"),
        (lambda fd, x: fd.ops.slice(x, [0, 0], [1, 1], None, [1, 1]), "manual_normalization"),
        (lambda fd, x: fd.ops.cast(x, None), "dtype"),
        (lambda fd, x: fd.ops.cast(x, DataType.Null), "dtype"),
        (lambda fd, x: fd.ops.iota(4, 0, 0), "step"),
        (lambda fd, x: fd.ops.iota(4, 0, x.size(0) - 2.0, DataType.Float), "step"),
        (lambda fd, x: x[::-1], "strides"),
        (lambda fd, x: fd.define_vector([-2]), "values"),
        (lambda fd, x: fd.define_vector([1.5]), "values"),
        (lambda fd, x: fd.define_vector([x]), "values"),
        (lambda fd, x: fd.define_vector(True), "values"),
        (lambda fd, x: fd.define_vector([1], size=2), "size"),
        (lambda fd, x: fd.define_vector(2, DataType.Float), "dtype"),
        (lambda fd, x: fd.define_tensor([2], strides=[2]), "shape"),
        (lambda fd, x: fd.define_tensor([2], True, DataType.Float, [0]), "is_cpu"),
    ],
)
def test_an_argument_that_could_be_misread(function, name):
    with raises("errbridge.invalid_setting", name=name) as caught, FusionDefinition() as fd:
        function(fd, fd.define_tensor([2, 3]))
    assert not caught.error.related


def test_each_call_gets_the_sizes_of_its_own_scalars():
    with FusionDefinition() as fd:
        share, step = fd.define_scalar(), fd.define_scalar(None, DataType.Int)
        fd.add_output(fd.ops.iota(fd.ops.cast(share * 8, DataType.Int), 0, step))
    assert [fd.execute([share, 2])[0].tolist() for share in (0.25, 0.5)] == [[0, 2], [0, 2, 4, 6]]
    with raises("errbridge.invalid_setting", name="step"):
        fd.execute([0.5, 0])


def test_a_vector_input_as_a_list_or_in_a_row():
    with FusionDefinition() as fd:
        shape, fill, length = fd.define_vector(2), fd.define_scalar(), fd.define_vector(1)
        fd.add_output(fd.ops.full([*shape, *length], fill))
    for inputs in ([[2, 3], 1.5, [4]], [2, 3, 1.5, 4]):
        fd.check(inputs, target="A100")
        np.testing.assert_array_equal(fd.execute(inputs)[0], np.full((2, 3, 4), 1.5))
    with raises("errbridge.input_count", expected=3, actual=4):
        fd.execute([[2, 3], 1.5, 4, 5])


@pytest.mark.parametrize("order", [[3, 2, 1, 0], [3, 1, 2, 0]])
def test_a_declared_broadcast_axis_passes_a_check_with_no_inputs(order):
    with FusionDefinition() as fd:
        x = fd.define_tensor([1, 2048, 24, 64], [None, True, None, True], stride_order=order)
        fd.add_output(x + 1)
    fd.check(target="H100")


def test_a_definition_prints_as_a_listing():
    with FusionDefinition() as fd:
        x, scale = fd.define_tensor([-1, 8]), fd.define_scalar()
        total = fd.ops.sum(x * scale + 1, [1], keepdim=True)
        fd.add_output(fd.ops.reshape(total, [x.size(0)]))
        fd.add_output(x / total, alias_input=x)
    assert repr(fd).split("\n    ") == [
        "FusionDefinition:",
        "x: float32[-1, 8] = inputs[0]",
        "scale: float64 = inputs[1]",
        "%2: float32[-1, 8] = mul(x, scale)",
        "%4: float32[-1, 8] = add(%2, 1)",
        "total: float32[-1, 1] = sum(%4, dims=[1], keepdim=True)",
        "%6: int64 = size(x, dim=0)",
        "%7: float32[-1] = reshape(total, new_shape=[%6])",
        "%8: float32[-1, 8] = truediv(x, total)",
        "x[...] = %8",
        "return %7",
    ]
    assert repr(FusionDefinition()) == "FusionDefinition()"


def test_a_long_listing_is_cut():
    with FusionDefinition() as fd:
        x = fd.define_tensor([2])
        for _ in range(999):
            x = -x
    lines = repr(fd).split("\n    ")
    assert (len(lines), lines[101]) == (202, "... and 800 more")
    assert lines[-1] == "x%999: float32[2] = neg(x%998)"


@pytest.mark.parametrize(
    "operation", ["argsort", "topk", "cumsum", "scatter", "uniform", "normal", "rand_like"]
)
def test_what_is_left_out_is_a_lowering_error(operation):
    with raises("errbridge.unknown_operation", operation=operation, nearest=[]):
        define(lambda ops, x: getattr(ops, operation)(x), X)
