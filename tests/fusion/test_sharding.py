"""Under a mesh, doing what the help says gives the numbers of the unsplit program."""

import itertools

import numpy as np
import pytest

from errbridge import ShardingError
from errbridge.fusion import DataType, FusionDefinition, Mesh
from errbridge.tensor import Signature, Spec
from errbridge.testing import raises

SIZES = {"dp": 2, "tp": 2}
MESH = Mesh(**SIZES)
POSITIONS = [{"dp": dp, "tp": tp} for dp in range(2) for tp in range(2)]
X, W = np.random.default_rng(0).uniform(0.5, 2, (2, 4, 4))
COMBINE = {"SUM": np.sum, "MAX": np.max, "MIN": np.min, "PRODUCT": np.prod}


def sharded(function, *shards, size=4, mesh=MESH):
    with FusionDefinition() as fd:
        x = fd.define_tensor([size, size], dtype=DataType.Double, mesh=mesh, shard=shards[0])
        w = fd.define_tensor([size, size], dtype=DataType.Double, mesh=mesh, shard=shards[1])
        fd.add_output(function(fd.ops, x, w))
    return fd


def part(array, shard, position):
    for axis, along in shard.items():
        array = np.split(array, SIZES[along], axis)[position[along]]
    return array


def run(fd, x_shard, w_shard, position):
    return fd.execute(
        [part(X, x_shard, position), part(W, w_shard, position)], coordinates=position
    )[0]


def refusal(fd, *shards, **fields):
    with raises("errbridge.collective_missing", **fields) as caught:
        run(fd, *shards, POSITIONS[0])
    assert not caught.error.related
    return caught.error


@pytest.mark.parametrize(
    ("name", "combination"),
    [("sum", "SUM"), ("mean", "SUM"), ("max", "MAX"), ("min", "MIN"), ("prod", "PRODUCT")],
)
def test_a_reduction_is_all_reduced_as_the_help_says(name, combination):
    shards = {0: "dp", 1: "tp"}, {}
    error = refusal(
        sharded(lambda ops, x, _: getattr(ops, name)(x), *shards), *shards, collective="all-reduce"
    )
    assert "`fd.add_output(fd.ops.partial(...))`" in error.help
    assert error.help.endswith(f"with {combination} along `dp` and `tp`")
    fd = sharded(lambda ops, x, _: ops.partial(getattr(ops, name)(x)), *shards)
    parts = [run(fd, *shards, position) for position in POSITIONS]
    np.testing.assert_allclose(COMBINE[combination](parts), getattr(np, name)(X))


LAYOUTS = [
    {axis: along for axis, along in enumerate(pair) if along}
    for pair in itertools.product([None, "dp", "tp"], repeat=2)
    if pair[0] is None or pair[0] != pair[1]
]


@pytest.mark.parametrize("x_shard", LAYOUTS, ids=str)
@pytest.mark.parametrize("w_shard", LAYOUTS, ids=str)
def test_following_the_help_gives_the_product_however_it_is_split(x_shard, w_shard):
    shards, is_partial = {"x": dict(x_shard), "w": dict(w_shard)}, False

    def product(ops, x, w):
        return ops.partial(x @ w) if is_partial else x @ w

    summed = None
    for _ in range(4):
        fd = sharded(product, *shards.values())
        try:
            parts = [run(fd, *shards.values(), position) for position in POSITIONS]
            break
        except ShardingError as error:
            axis, collective = error.fields["axis"], error.fields["collective"]
            if collective == "all-reduce":
                is_partial, summed = True, error.fields["mesh_axis"]
            else:
                del shards[axis["tensor"]][axis["index"]]
                if collective == "all-to-all" and shards["x"][1] not in shards["w"].values():
                    shards["w"][0] = shards["x"][1]
    else:
        pytest.fail("the help leads nowhere")

    kept = {axis: shards[name][axis] for axis, name in enumerate("xw") if axis in shards[name]}
    for position in POSITIONS:
        group = [
            made
            for made, other in zip(parts, POSITIONS, strict=True)
            if all(other[along] == position[along] for along in SIZES if along != summed)
        ]
        np.testing.assert_allclose(sum(group), part(X @ W, kept, position))


@pytest.mark.parametrize("mark", [lambda _, y: y, lambda ops, y: ops.partial(y)])
def test_a_bias_is_added_after_the_all_reduce(mark):
    def biased(ops, x, w):
        return mark(ops, ops.linear(x, w, ops.full([4], 1.0, DataType.Double)))

    shards = {1: "tp"}, {1: "tp"}
    error = refusal(sharded(biased, *shards), *shards, operation="linear", collective="all-reduce")
    assert error.help.startswith("leave out the bias, ")
    assert error.help.endswith("with SUM along `tp`, and then add the bias")


@pytest.mark.parametrize(
    "function",
    [
        lambda ops, x, w: ops.relu(ops.partial(x @ w)),
        lambda ops, x, w: ops.partial(ops.relu(x @ w)),
        lambda ops, x, w: ops.partial(x @ w) + 1,
    ],
)
def test_nothing_is_computed_from_a_partial_result(function):
    shards = {1: "tp"}, {0: "tp"}
    refusal(sharded(function, *shards), *shards, operation="matmul", collective="all-reduce")


def test_a_partial_result_is_not_also_returned_as_whole():
    with FusionDefinition() as fd:
        total = fd.ops.sum(fd.define_tensor([4], mesh=MESH, shard={0: "tp"}))
        fd.add_output(fd.ops.partial(total))
        fd.add_output(total)
    with raises("errbridge.collective_missing", operation="sum", collective="all-reduce"):
        fd.check()


def test_on_one_device_the_partial_result_is_whole():
    fd = sharded(lambda ops, x, w: ops.partial(x @ w), {1: "tp"}, {0: "tp"}, mesh=Mesh(tp=1))
    np.testing.assert_allclose(fd.execute([X, W])[0], X @ W)


def test_a_whole_operand_of_a_partial_product_needs_a_position():
    fd = sharded(lambda ops, x, w: ops.partial(x @ w), {}, {0: "tp"})
    with raises("errbridge.mesh_position", mesh_axis="tp", last=1):
        fd.execute([X, W[:2]])


@pytest.mark.parametrize(
    "function",
    [
        lambda ops, x, _: ops.var(x, [1]),
        lambda ops, x, _: ops.partial(ops.var(x, [1])),
        lambda ops, x, _: ops.var_mean(x, [1])[1],
    ],
)
def test_a_variance_needs_the_whole_axis(function):
    shards = {1: "tp"}, {}
    refusal(sharded(function, *shards), *shards, collective="all-gather")


@pytest.mark.parametrize(
    "function",
    [
        lambda ops, *parts: ops.cat([ops.broadcast(p, [True, False, False]) for p in parts]),
        lambda ops, *parts: ops.cat(parts, manual_padding=True),
    ],
)
def test_the_parts_of_a_cat_cannot_spend_one_mesh_axis_twice(function):
    shards = {0: "tp"}, {1: "tp"}
    refusal(sharded(function, *shards), *shards, collective="all-gather", operation="cat")
    whole = sharded(function, {}, {}).execute([X, W])[0]
    gathered = sharded(function, {}, shards[1])
    parts = [run(gathered, {}, shards[1], position) for position in POSITIONS[:2]]
    np.testing.assert_array_equal(np.concatenate(parts, -1), whole)


def test_a_whole_weight_is_told_the_size_of_its_shard():
    fd = sharded(lambda ops, x, w: ops.linear(x, w), {}, {0: "tp"}, mesh=Mesh(tp=4))
    with raises("errbridge.input_size", expected=4, actual=16) as caught:
        fd.execute([X, W])
    assert caught.error.help == "pass this device's shard, in which that axis has size 1"
    np.testing.assert_allclose(fd.execute([X, W[:1]])[0], X @ W[:1].T)


def test_a_conflict_of_free_sizes_gives_the_sizes_to_pass():
    fd = sharded(lambda _, x, w: x + w, {}, {0: "tp"}, size=-1)
    with raises("errbridge.size_conflict", first_size=4, second_size=8) as caught:
        fd.execute([X, W], coordinates={"tp": 0})
    assert caught.error.help == (
        "pass inputs in which axis 0 of `x` has size 8, or in which axis 0 of `w` has size 2"
    )
    assert "input `w` has shape (4, 4)" in caught.error.context


@pytest.mark.parametrize(
    ("code", "declared", "ending"),
    [
        ("input_size", {"shape": [8]}, "has size 2"),
        ("extent_conflict", {"shape": "d"}, "has size 32, or in which the second has size 2"),
        ("derived_size", {"shape": "d*1"}, "has size 2"),
        ("size_choice", {"shape": "n", "one_of": {"n": [6, 8, 16]}}, "has size 2 or 4"),
    ],
)
def test_a_signature_gives_the_size_of_the_shard(code, declared, ending):
    signature = Signature(x=Spec(shape="d"), w=Spec(mesh=Mesh(tp=4), shard={0: "tp"}, **declared))
    with raises(f"errbridge.{code}") as caught:
        signature.check(np.ones(8), np.ones(8))
    assert caught.error.help.endswith(ending)
    assert signature.check(np.ones(8), np.ones(2))["d"] == 8
