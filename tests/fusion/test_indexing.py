"""`gather`, `take_along_axis`, `embedding_fwd` and `triu`: shapes, faults and shards."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from errbridge.fusion import DataType, FusionDefinition, Mesh
from errbridge.testing import raises
from support import cuda_shim
from support.fusions import define, run, softmax, uniform


def indices(limit, *shape):
    return torch.randint(limit, shape, generator=torch.Generator().manual_seed(0))


def floats(*shape):
    return torch.tensor(uniform(*shape))


@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 1, 3), (1, 1, 1), (3, 0, 2)])
def test_gather_takes_an_index_that_is_no_longer(shape, dim):
    x, index = floats(5, 4, 3).permute(2, 1, 0), indices(3, *shape)
    actual = run(lambda ops, x, y: ops.gather(arg=x + 1, index=y, dim=dim), x, index)
    torch.testing.assert_close(actual, (x + 1).gather(dim, index))


@pytest.mark.parametrize(("rows", "index_rows"), [(3, 3), (1, 3), (3, 1)])
def test_take_along_axis_broadcasts(rows, index_rows):
    x, index = floats(rows, 4), indices(4, index_rows, 7)
    actual = run(lambda ops, x, y: ops.take_along_axis(arg=x, index=y, dim=1), x, index)
    torch.testing.assert_close(actual, x.take_along_dim(index, 1))


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 1, 3)])
def test_an_embedding_of_any_rank(shape):
    tokens, weight = indices(6, *shape).int(), floats(6, 4)
    actual = run(lambda ops, x, y: ops.embedding_fwd(input=x, weight=y), tokens, weight)
    torch.testing.assert_close(actual, functional.embedding(tokens, weight))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("norm_type", [1.0, 2.0, 0.0, -1.0, float("inf"), -float("inf")])
def test_an_embedding_with_all_its_arguments(norm_type, dtype):
    tokens, weight = torch.arange(6), (floats(6, 4) * torch.arange(6)[:, None] / 4).to(dtype)
    settings = (1, 1.5 if norm_type >= 0 else 0.05, norm_type, False, False)
    with FusionDefinition() as fd:
        tensors = fd.from_pytorch(tokens), fd.from_pytorch(weight)
        scalars = [fd.define_scalar(None, type(setting)) for setting in settings]
        fd.add_output(fd.ops.embedding_fwd(*tensors, *scalars))
    expected = functional.embedding(tokens, weight.clone(), *settings)
    torch.testing.assert_close(fd.execute([tokens, weight, *settings]), [expected])
    literal = run(lambda ops, x, y: ops.embedding_fwd(x, y, *settings), tokens, weight)
    torch.testing.assert_close(literal, expected)


@pytest.mark.parametrize("shape", [(3, 5), (2, 5, 3), (1, 4), (4, 1), (0, 3)])
def test_triu(shape):
    with FusionDefinition() as fd:
        x = fd.define_tensor([-1] * len(shape))
        fd.add_output(fd.ops.triu(input=x, diagonal=fd.define_scalar(None, DataType.Int)))
    x = floats(*shape)
    for diagonal in (0, 1, -2, 9, -9):
        torch.testing.assert_close(fd.execute([x, diagonal]), [x.triu(diagonal)])


def test_causal_attention_and_its_loss_compile_and_agree_with_pytorch():
    def program(ops, tokens, table):
        x = ops.embedding_fwd(tokens, table)
        scores = x @ x.mT
        future = ops.triu(ops.full(scores.shape, True, DataType.Bool), 1)
        logits = softmax(ops, ops.where(future, -np.inf, scores / 2)) @ x @ table.T
        return ops.take_along_axis(logits, ops.broadcast(tokens, [False, False, True]), -1)

    tokens, table = indices(6, 2, 5), floats(6, 4)
    x = table[tokens]
    logits = functional.scaled_dot_product_attention(x, x, x, is_causal=True) @ table.T
    inputs = [tokens.numpy(), table.numpy()]
    fd = define(program, *inputs)
    assert all(kernel.cubin for kernel in fd.compile(inputs, target="H100"))
    for (actual,) in (fd.execute(inputs), cuda_shim.run(fd, inputs)):
        np.testing.assert_allclose(actual, logits.gather(-1, tokens[..., None]), 1e-5)


@pytest.mark.parametrize(
    ("function", "axis", "size"),
    [
        (lambda ops, x, y: ops.gather(x, y, 1), 1, 4),
        (lambda ops, x, y: ops.take_along_axis(x, y, 1), 1, 4),
        (lambda ops, x, y: ops.embedding_fwd(y, x), 0, 3),
    ],
)
def test_an_index_out_of_range_names_both_tensors(function, axis, size):
    where = {"tensor": "x", "index": axis, "name": None}
    with raises("errbridge.index_range", tensor="y", index=4, axis=where, size=size):
        run(function, uniform(3, 4), np.array([[0, 4]]))


@pytest.mark.parametrize(
    ("function", "code", "fields"),
    [
        (lambda o, x, y: o.gather(x, y, 1), "index_too_long", {"index_size": 5, "size": 3}),
        (lambda o, x, y: o.take_along_axis(x, y, 1), "size_conflict", {"second_size": 5}),
        (lambda o, x, y: o.gather(x, x, 1), "operand_dtype", {"expected": "integer"}),
        (lambda o, x, y: o.gather(x, o.sum(y, 0), 0), "rank_conflict", {"second_rank": 1}),
        (lambda o, x, y: o.gather(x, y, 2), "axis_range", {"axis": 2}),
        (lambda o, x, y: o.embedding_fwd(x, y), "operand_dtype", {"tensor": "x"}),
        (lambda o, x, y: o.embedding_fwd(y, o.sum(x, 0), None, 1), "operand_rank", {"actual": 1}),
        (lambda o, x, y: o.embedding_fwd(y, y, None, 1), "operand_dtype", {"actual": "int64"}),
        (lambda o, x, y: o.embedding_fwd(y, x, None, x), "invalid_setting", {"name": "max_norm"}),
        (
            lambda o, x, y: o.embedding_fwd(y, x, 0, 1, "1"),
            "invalid_setting",
            {"name": "norm_type"},
        ),
        (lambda o, x, y: o.gather(x, 1, 0), "operand_kind", {"tensor": "1"}),
        (lambda o, x, y: o.triu(o.sum(x, 0)), "operand_rank", {"expected": "2 or more"}),
        (lambda o, x, y: o.triu(x, 0.5), "invalid_setting", {"name": "diagonal"}),
    ],
)
def test_operands_that_do_not_suit(function, code, fields):
    with raises(f"errbridge.{code}", **fields) as caught:
        run(function, uniform(3, 4), np.zeros((5, 2), int))
    assert not caught.error.related


def sharded(function, x_axis, y_axis):
    with FusionDefinition() as fd:
        x, y = (
            fd.define_tensor([4, 4], dtype=dtype, mesh=Mesh(tp=2), shard=dict.fromkeys(axis, "tp"))
            for dtype, axis in [("float32", x_axis), ("int64", y_axis)]
        )
        fd.add_output(function(fd.ops, x, y))
    return fd


@pytest.mark.parametrize(
    ("function", "x_axis", "y_axis", "result_axis"),
    [
        (lambda ops, x, y: ops.gather(x, y, 1), [0], [0], 0),
        (lambda ops, x, y: ops.gather(x, y, 1), [], [0], 0),
        (lambda ops, x, y: ops.gather(x, y, 1), [], [1], 1),
        (lambda ops, x, y: ops.take_along_axis(x, y, 1), [0], [], 0),
        (lambda ops, x, y: ops.embedding_fwd(y, x), [1], [], 2),
        (lambda ops, x, y: ops.embedding_fwd(y, x), [], [1], 1),
        (lambda ops, x, y: ops.triu(x), [0], [], 0),
        (lambda ops, x, y: ops.triu(x, -1), [1], [], 1),
    ],
)
def test_shards_join_into_the_whole_result(function, x_axis, y_axis, result_axis):
    wholes = uniform(4, 4), indices(4, 4, 4).numpy()
    fd, parts = sharded(function, x_axis, y_axis), []
    for place in range(2):
        pairs = zip(wholes, (x_axis, y_axis), strict=True)
        shards = [np.split(whole, 2, axis[0])[place] if axis else whole for whole, axis in pairs]
        parts += fd.execute(shards, coordinates={"tp": place})
    np.testing.assert_array_equal(np.concatenate(parts, result_axis), run(function, *wholes))


@pytest.mark.parametrize(
    ("function", "x_axis", "y_axis"),
    [
        (lambda ops, x, y: ops.gather(x, y, 1), [1], []),
        (lambda ops, x, y: ops.gather(x, y, 1), [0], [1]),
        (lambda ops, x, y: ops.gather(x, y[:2], 1), [0], []),
        (lambda ops, x, y: ops.embedding_fwd(y, x), [0], []),
        (lambda ops, x, y: ops.embedding_fwd(y, x), [1], [0]),
        (lambda ops, x, y: ops.embedding_fwd(y, x, max_norm=1.0), [1], []),
    ],
)
def test_reading_another_devices_shard_is_refused(function, x_axis, y_axis):
    with raises("errbridge.collective_missing", collective="all-gather", mesh_axis="tp") as caught:
        sharded(function, x_axis, y_axis).check()
    assert not caught.error.related
