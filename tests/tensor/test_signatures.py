import pickle

import numpy as np
import pytest
import torch

from errbridge.tensor import Mesh, Signature, Spec, TensorInfo
from errbridge.testing import raises

LINEAR = Signature(
    x=Spec("float32", ["batch", "d"]), w=Spec("bfloat16", ["d", 128], contiguous=True)
)


def info(*shape, **options):
    return TensorInfo(shape, "float32", **options)


def test_named_extents_are_returned():
    x, w = np.ones((4, 8), "float32"), torch.ones(8, 128, dtype=torch.bfloat16)
    assert LINEAR.check(x=x, w=w) == LINEAR.check(x, w=TensorInfo.of(w)) == {"batch": 4, "d": 8}
    assert pickle.loads(pickle.dumps(LINEAR)).check(x[:0], w) == {"batch": 0, "d": 8}


def test_one_call_reports_every_mistake():
    with raises(
        "errbridge.input_dtype", tensor="x", expected="float32", actual="float64"
    ) as caught:
        LINEAR.check(x=np.ones((4, 8)), w=torch.ones(64, 1, dtype=torch.bfloat16).expand(64, 2).T)
    assert [e.message for e in caught.error.related] == [
        "`w` of shape (2, 64) has strides (0, 1), expected the contiguous (64, 1)",
        "axis 1 (`d`) of `x` has size 8, but axis 0 (`d`) of `w` has size 2",
        "axis 1 of `w` has size 64, expected 128",
    ]


def test_arguments_that_are_wrong_as_a_whole():
    with raises("errbridge.not_a_tensor", tensor="w", position=1, actual="int") as caught:
        LINEAR.check(info(128), 3)
    assert caught.error.related[0].fields["shape"] == [128]
    with raises("errbridge.missing_input", tensor="w"):
        LINEAR.check(info(4, 8))
    with raises("errbridge.unknown_input", name="x", remaining=["w"]):
        LINEAR.check(info(4, 8), x=info(4, 8))
    with raises("errbridge.input_count", expected=2, actual=3):
        LINEAR.check(1, 2, 3)


def test_alignment_is_checked_on_every_call():
    signature, line = (
        Signature(x=Spec(align=16, contiguous=True)),
        torch.ones(65, dtype=torch.bfloat16),
    )
    for _ in range(2):
        signature.check(x=line[:64])
        with raises("errbridge.misaligned", tensor="x", remainder=2, alignment=16):
            signature.check(x=line[1:].contiguous())
    signature.check(x=line[1:].clone())


def test_index_width_from_the_description_alone():
    signature = Signature(x=Spec(index_bits=32))
    with raises("errbridge.index_width", tensor="x", largest=3288334335, limit=2147483647):
        signature.check(x=info(4096, 64, 112, 112))
    assert signature.check(x=info(2**31)) == {}


def test_devices():
    pair = Signature(x=Spec(), w=Spec(), lengths=Spec(device="cpu"))
    for devices in (["cpu", "cuda:0"], ["cuda:0", "cuda:1"]):
        with raises("errbridge.mixed_devices", tensors=["x", "w"], devices=devices):
            pair.check(*(info(device=device) for device in devices), info())
    assert pair.check(info(device="cuda:1"), info(device="cuda:1"), info()) == {}
    assert Signature(x=Spec(device="cuda")).check(info(device="cuda:3")) == {}


def test_as_a_decorator():
    @Signature(x=Spec("float32", ["n"]), bias=Spec("float32", ["n"]))
    def scale(factor, x, *, bias=None):
        """Scales."""
        return factor

    assert (scale(2, info(3)), scale(4, x=info(3), bias=None), scale.__doc__) == (2, 4, "Scales.")
    with raises("errbridge.extent_conflict", first_size=3, second_size=1):
        scale(2, info(3), bias=info(1))
    with raises("errbridge.not_a_tensor", tensor="x", position=1):
        scale(2, None)
    with raises("errbridge.invalid_setting", actual="'y'"):
        Signature(y=Spec())(scale)


def split(mesh_axis, *shape):
    return Spec(shape=shape, mesh=Mesh(dp=2, tp=4, all=8), shard={0: mesh_axis})


def test_sizes_under_a_mesh_are_global():
    signature = Signature(w=split("tp", "d"), u=split("tp", "d"), x=Spec(shape=["d"]))
    for local in (2, 3):
        assert signature.check(info(local), info(local), info(4 * local)) == {"d": 4 * local}
    with raises("errbridge.extent_conflict", first_size=8, second_size=12) as caught:
        signature.check(info(2), info(2), info(12))
    assert caught.error.context == ["size 8 is that of 4 shards of 2 along mesh axis `tp`"]


def test_splits_that_cannot_be():
    fields = {"tensor": "w", "axis": 0, "size": 7, "mesh_axis": "all", "devices": 8}
    with raises("errbridge.uneven_split", **fields):
        Signature(w=split("all", 7)).check(info(1))
    with raises("errbridge.uneven_split", **fields):
        Signature(x=Spec(shape=["d"]), w=split("all", "d")).check(info(7), info(1))
    with raises("errbridge.split_conflict", first_ways=2, second_ways=4) as caught:
        Signature(x=split("dp", "d"), w=split("tp", "d")).check(info(4), info(2))
    assert caught.error.tensors == ["x", "w"]


@pytest.mark.parametrize(
    "options",
    [{"align": 12}, {"index_bits": 31}, {"shape": [-2]}, {"shape": 3}, {"mesh": {"tp": 2}}],
)
def test_a_spec_that_means_nothing(options):
    with raises("errbridge.invalid_setting", name=next(iter(options))):
        Spec(**options)
