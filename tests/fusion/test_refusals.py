"""What a fusion refuses, and in whose words."""

import copy
import gc
import pickle
import sys
import weakref

import numpy as np
import pytest
import torch

import errbridge
from errbridge.fusion import DataType, FusionDefinition, Mesh, Schedule, Target, TensorInfo
from errbridge.testing import raises
from support import native
from support.fusions import define, softmax, uniform

OPENING = """\
import numpy as np
from errbridge.fusion import DataType, FusionDefinition

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], dtype=DataType.Float)
    bias = fd.define_tensor(shape=[-1, -1], dtype=DataType.BFloat16)
    fd.add_output(fd.ops.add(x, bias))

fd.execute([np.ones((2, 2), "float32"), np.ones((2, 2), "float32")])
"""


def test_the_opening_example(tmp_path):
    (tmp_path / "model.py").write_text(OPENING)
    assert native.run([sys.executable, "model.py"], cwd=tmp_path).stderr.endswith("""\
errbridge.DTypeError: input `bias` has dtype float32, expected bfloat16
 --> model.py:6:12
  |
6 |     bias = fd.define_tensor(shape=[-1, -1], dtype=DataType.BFloat16)
  |            ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ declared here
help: convert the argument to bfloat16, or declare `bias` as float32
more: python -m errbridge explain errbridge.input_dtype
""")


def test_names_need_no_source_file():
    with raises("errbridge.input_dtype", tensor="bias") as caught:
        exec(OPENING, {})
    assert " --> <string>:6: declared here" in str(caught.error)


def test_nvfusers_style_and_a_corrected_call():
    def fusion(fd):
        layout = {"contiguity": [True, True], "is_cpu": False, "stride_order": [1, 0]}
        T0 = fd.define_tensor(shape=[-1, -1], dtype=DataType.Float, **layout)
        T1 = fd.define_tensor(shape=[-1, -1], dtype=DataType.BFloat16, **layout)
        fd.add_output(fd.ops.add(T0, T1))

    with FusionDefinition() as fd:
        fusion(fd)
    x = uniform(2, 2)
    for _ in range(2):
        with raises("errbridge.input_dtype", tensor="T1", expected="bfloat16", actual="float32"):
            fd.execute([x, x])
        with raises("errbridge.input_stride", actual=2, expected=1):
            fd.execute([x.T, x.astype("bfloat16")])
        assert fd.execute([x, x.astype("bfloat16")])[0].dtype == "float32"


def test_all_of_a_calls_mistakes_come_at_once():
    with FusionDefinition() as fd:
        bias, scale = fd.define_tensor([128]), fd.define_tensor([-1])
        x, mask = fd.define_tensor(["batch", 8]), fd.define_tensor(["batch"])
        fd.add_output(fd.ops.sum(bias) + fd.ops.sum(scale) + fd.ops.sum(x) + mask)
    with raises("errbridge.not_a_tensor", tensor="scale", position=1, actual="int") as caught:
        fd.execute([uniform(1, 128), 3, uniform(4, 8), uniform(1)])
    rank, batch = caught.error.related
    assert rank.fields == {
        "tensor": "bias",
        "position": 0,
        "expected": 1,
        "actual": 2,
        "shape": [1, 128],
    }
    assert (
        batch.message
        == "axis 0 (`batch`) of `x` has size 4, but axis 0 (`batch`) of `mask` has size 1"
    )
    with raises("errbridge.input_count", expected=4, actual=0):
        fd.execute([])


def test_a_definitions_mistakes_come_together_without_their_consequences():
    with (
        raises("errbridge.size_conflict", first_size=8, second_size=4) as caught,
        FusionDefinition() as fd,
    ):
        x, bias = fd.define_tensor([4, 8]), fd.define_tensor([4])
        wrong = x + bias
        fd.add_output(fd.ops.reshape(fd.ops.sum(wrong, [5]), [wrong.shape()[3], 2]))
        fd.add_output(fd.ops.var_mean(x, [2])[1])
        fd.define_tensor([2], dtype="flaot")
    assert [e.code for e in caught.error.related] == [
        "errbridge.axis_range",
        "errbridge.unknown_dtype",
    ]
    assert caught.error.labels[0].text.strip() == "wrong = x + bias"
    assert "flaot" in caught.error.related[1].labels[0].text
    with raises("errbridge.definition_state", action="check"):
        fd.check()
    with fd:
        fd.add_output(fd.ops.iota(2))
    assert fd.execute([])[0].tolist() == [0, 1]


def test_a_conflict_of_real_sizes_is_traced_to_the_inputs():
    with FusionDefinition() as fd:
        x, w = fd.define_tensor([-1, -1]), fd.define_tensor([-1])
        hidden = fd.ops.permute(fd.ops.exp(x), [1, 0])
        fd.add_output(hidden * fd.ops.neg(w))
    with raises("errbridge.size_conflict") as caught:
        fd.execute([uniform(3, 5), uniform(5)])
    error = caught.error
    assert error.message == (
        "`mul` needs equal sizes, but axis 1 of `hidden` has 3 "
        "and axis 0 of the result of `neg` on `w` has 5"
    )
    assert error.context[:2] == [
        "size 3 comes from axis 0 of `x`",
        "size 5 comes from axis 0 of `w`",
    ]
    assert error.labels[0].text.strip() == "fd.add_output(hidden * fd.ops.neg(w))"


@pytest.mark.parametrize(
    ("target", "dtype", "required", "alternative"),
    [
        ("V100", "bfloat16", "8.0", "float32"),
        ("T4", "bfloat16", "8.0", "float32"),
        ("A100", "float8_e4m3fn", "8.9", "float16"),
    ],
)
def test_a_dtype_that_the_target_lacks(target, dtype, required, alternative):
    with FusionDefinition() as fd:
        x = fd.define_tensor([-1])
        narrow = fd.ops.cast(x, dtype)
        fd.add_output(fd.ops.cast(narrow * narrow, DataType.Float))
    for inputs in (None, [uniform(4)]):
        fields = {"tensors": ["narrow"], "required": required, "alternative": alternative}
        with raises("errbridge.tensor_dtype_capability", **fields):
            fd.check(inputs, target=target)
        fd.check(inputs, target="sm_89")
        fd.check(inputs, target=Target(target, emulate=True))


@pytest.mark.parametrize("inputs", [None, [TensorInfo((64, 64), "float32", "cuda:0")]])
def test_too_large_a_block(inputs):
    fd = define(softmax, uniform(1, 1))
    with raises("errbridge.schedule_block", threads=2048, target="A100", limit=1024):
        fd.check(inputs, target="A100", schedule=Schedule(block=2048))
    fd.check(inputs, target="A100", schedule=Schedule(block=1024))


def test_a_missing_kernel_or_operation():
    z = np.ones(2, "complex64")
    fd = define(lambda ops, x: ops.erf(x), z)
    for attempt in (fd.check, lambda: fd.execute([z]), lambda: fd.lower([z], target="A100")):
        with raises(
            "errbridge.no_kernel_for_dtype", operation="erf", tensor="x", dtype="complex64"
        ):
            attempt()
    with raises("errbridge.input_dtype"):  # An earlier pass comes first.
        fd.execute([uniform(2)])
    with raises("errbridge.unknown_operation", operation="sigmod") as caught:
        define(lambda ops, x: ops.sigmod(x), z)
    assert caught.error.fields["nearest"][0] == "sigmoid"


def test_schedules_that_do_not_suit_the_argument():
    huge = TensorInfo((4096, 64, 112, 112), "float16")
    fd = define(lambda _, x: x + 1, huge)
    with raises("errbridge.schedule_index_width", tensor="x", largest=3288334335, limit=2**31 - 1):
        fd.check([huge], target="A100", schedule=Schedule(index_bits=32))
    assert fd.lower([huge], target="A100")[0].schedule.index_bits == 64

    shifted = TensorInfo((64,), "bfloat16", address=4098)
    fd = define(lambda _, x: x + 1, shifted)
    with raises("errbridge.vector_alignment", tensor="x", remainder=2, alignment=16):
        fd.check([shifted], target="A100", schedule=Schedule(vectorize=8))
    assert fd.lower([shifted], target="A100")[0].schedule.vectorize == 1


def test_each_strategy_gives_its_reason():
    wide = TensorInfo((8, 30_000), "float32")
    fd = define(softmax, wide)
    axis = {"tensor": "x", "index": 1, "name": None}
    with raises("errbridge.not_persistent", axis=axis, size=30_000) as caught:
        fd.check([wide], target="sm_121", schedule=Schedule(persistent=True, block=64))
    assert [e.code for e in caught.error.reasons] == [
        "errbridge.row_registers",
        "errbridge.row_shared_memory",
    ]
    (kernel,) = fd.lower([wide], target="H100", schedule=Schedule(persistent=True, block=64))
    assert 120_000 < kernel.shared_bytes < 121_000


def test_devices():
    host, first, second = (TensorInfo((4,), "float32", d) for d in ("cpu", "cuda:0", "cuda:1"))
    fd = define(lambda _, x, y: x + y, host, host)
    for a, b in [(host, first), (first, second)]:
        with raises("errbridge.mixed_devices", tensors=["x", "y"], devices=[a.device, b.device]):
            fd.check([a, b])
    with raises("errbridge.input_device", tensor="x", expected="cuda:0", actual="cpu"):
        fd.execute([uniform(4), uniform(4)], device="cuda")
    for lacking in (host, first, torch.ones(4, device="meta")):
        with raises("errbridge.no_memory", tensor="x"):
            fd.execute([lacking, lacking])


@pytest.mark.parametrize(
    ("code", "make"),
    [
        ("byte_order", lambda: np.ones(4, ">f4")),
        ("lazy_negation", lambda: torch.tensor([1j]).conj().imag),
        ("misaligned", lambda: np.zeros(17, "uint8")[1:].view("float32")),
    ],
)
def test_memory_that_is_not_what_it_seems(code, make):
    fd = define(lambda _, x: x + 1, uniform(4))
    fd.execute([uniform(4)])
    with raises(f"errbridge.{code}", tensor="x"):
        fd.execute([make()])


def test_a_failed_run_changes_no_input():
    with FusionDefinition() as fd:
        total, count = fd.define_tensor([-1], dtype="int64"), fd.define_tensor([-1], dtype="int64")
        fd.add_output(total // count, alias_input=total)
    totals, counts = np.full(5000, 6), np.full(5000, 2)
    counts[-1] = 0
    with raises("errbridge.division_by_zero", operation="floor_div", tensor="count"):
        fd.execute([totals, counts])
    with raises("errbridge.read_only", tensor="total"):
        fd.execute([np.broadcast_to(totals, 5000), counts])
    with raises("errbridge.overlaps_itself", tensor="total"):
        fd.execute([torch.ones(1, dtype=torch.int64).expand(5000), counts])
    assert (totals == 6).all()


@pytest.mark.parametrize("index", [3, -1, 2**40])
def test_an_index_out_of_range(index):
    inputs = [uniform(3, 2), np.array([0, index])]
    with raises("errbridge.index_range", tensor="y", index=index, size=3):
        define(lambda ops, x, y: ops.index_select(x, y, 0), *inputs).execute(inputs)


@pytest.mark.parametrize("one", [np.ones((1, 1), "float32"), torch.ones(1, 1)])
def test_an_output_too_large_to_allocate(one):
    fd = define(lambda ops, x: ops.expand(x, [2**28, 2**28]), one)
    with raises("errbridge.allocation_failed", shape=[2**28, 2**28], size=2**58) as caught:
        fd.execute([one])
    assert isinstance(caught.error, MemoryError)


def test_a_fill_value_is_not_silently_changed():
    with raises("errbridge.scalar_range", value=300, dtype="int8"):
        define(lambda ops: ops.full([2], 300, DataType.Int8))
    with raises("errbridge.scalar_dtype", expected="float32", actual="complex128"):
        define(lambda ops, x: ops.pad(x, [1, 1], 1j), uniform(2))


def test_limits_refuse_at_once():
    with raises("errbridge.rank_limit", tensor="x", rank=65, limit=64), FusionDefinition() as fd:
        x = fd.define_tensor([1] * 65)
        fd.add_output(x)


def test_ctrl_c_stops_a_long_run():
    done = native.run_python("""
        import signal
        import numpy as np
        from errbridge.fusion import FusionDefinition
        with FusionDefinition() as fd:
            fd.add_output(fd.ops.sum(fd.ops.exp(fd.define_tensor([-1]))))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            fd.execute([np.broadcast_to(np.float32(0), 2**50)])
        except KeyboardInterrupt:
            print(fd.execute([np.zeros(2, "float32")])[0])
    """)
    assert done.stdout == "2.0\n", done.stderr


def test_an_error_keeps_no_array_or_program_alive():
    def work():
        array = uniform(2, dtype="float64")
        fd = define(lambda _, x: x + 1, uniform(2))
        try:
            fd.execute([array])
        except errbridge.DTypeError as error:
            assert error.tensors == ["x"]
        return weakref.ref(array), weakref.ref(fd)

    gc.disable()
    try:
        assert [reference() for reference in work()] == [None, None]
    finally:
        gc.enable()


def sharded(function, x_shard, w_shard, size=-1):
    with FusionDefinition() as fd:
        mesh = Mesh(dp=2, tp=4)
        x = fd.define_tensor([size, size], mesh=mesh, shard=x_shard)
        w = fd.define_tensor([size, size], mesh=mesh, shard=w_shard)
        fd.add_output(function(fd.ops, x, w))
    return fd


def test_local_shards_run_where_nothing_has_to_be_sent():
    x, w = uniform(8, 8), uniform(9, 8)[1:]
    fd = sharded(lambda ops, x, w: ops.sum(x @ w, [1]) / x.size(0), {0: "tp"}, {})
    np.testing.assert_allclose(fd.execute([x[2:4], w])[0], (x @ w).sum(1)[2:4] / 8, 1e-5)
    fd = sharded(lambda _, x, w: x + w, {0: "tp"}, {})
    fd.check([x[2:4], w])
    with raises("errbridge.mesh_position", mesh_axis="tp", last=3):
        fd.execute([x[2:4], w])
    np.testing.assert_array_equal(fd.execute([x[2:4], w], coordinates={"tp": 1})[0], (x + w)[2:4])


@pytest.mark.parametrize(
    ("function", "collective"),
    [
        (lambda ops, x, w: ops.sum(x, [1]), "all-reduce"),
        (lambda ops, x, w: x @ w, "all-reduce"),
        (lambda ops, x, w: ops.slice(x, [0, 0], [8, 3]), "all-gather"),
        (lambda ops, x, w: ops.reshape(x, [-1]), "all-gather"),
        (lambda ops, x, w: x + w, "all-gather"),
    ],
)
def test_a_missing_collective_is_named(function, collective):
    fd = sharded(function, {1: "tp"}, {0: "tp"})
    with raises("errbridge.collective_missing", mesh_axis="tp", collective=collective):
        fd.execute([uniform(8, 2), uniform(2, 8)])


def test_splits_that_cannot_be():
    with raises("errbridge.uneven_split", tensor="x", axis=0, size=7, mesh_axis="tp", devices=4):
        sharded(lambda _, x, w: x, {0: "tp"}, {}, size=7)
    with raises("errbridge.split_conflict", first_ways=2, second_ways=4) as caught:
        sharded(lambda _, x, w: x + w, {0: "dp"}, {0: "tp"})
    assert caught.error.tensors == ["x", "w"]


def test_a_python_condition_on_a_tensor_is_shown():
    with raises("errbridge.truth_value") as caught, FusionDefinition() as fd:
        x = fd.define_tensor([8])
        positive = x > 0
        fd.add_output(x if positive else -x)
    assert caught.error.labels[0].tensor == "positive"


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.deepcopy])
def test_a_definition_says_that_it_cannot_be_pickled(duplicate):
    with FusionDefinition() as fd:
        fd.add_output(fd.define_tensor([1]) + 1)
    with raises("errbridge.definition_pickled"):
        duplicate(fd)
    assert fd.execute([np.ones(1, "float32")])[0] == 2
