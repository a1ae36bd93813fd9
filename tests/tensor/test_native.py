"""The checks from C++, and arrays as the parameters of bound functions."""

import array
import importlib.util
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch

from errbridge.tensor import TensorInfo
from errbridge.testing import raises
from support import native


@pytest.mark.parametrize("case", native.cases_of(Path(__file__).with_name("tensor_main.cpp")))
def test_case(case):
    native.run_case("tensor_main", case)


def test_our_dlpack_structs_are_the_official_ones():
    members = {
        ("Tensor", "DLTensor"): "data device_type:device ndim dtype shape strides byte_offset",
        ("Managed", "DLManagedTensor"): "tensor:dl_tensor context:manager_ctx deleter",
        ("Versioned", "DLManagedTensorVersioned"): "version deleter flags tensor:dl_tensor",
        (
            "Exchange",
            "DLPackExchangeAPI",
        ): "version:header describe:dltensor_from_py_object_no_sync",
        ("Type", "DLDataType"): "code bits lanes",
    }
    lines = ["#include <dlpack/dlpack.h>", "#include <errbridge/tensor/dlpack.h>"]
    lines.append("using namespace errbridge::tensor::dlpack;")
    for (ours, theirs), names in members.items():
        lines.append(f"static_assert(sizeof({ours}) == sizeof({theirs}));")
        for a, _, b in (name.partition(":") for name in names.split()):
            lines.append(f"static_assert(offsetof({ours}, {a}) == offsetof({theirs}, {b or a}));")
    lines.append("static_assert(Versioned::kPadded == DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);")
    lines.append(
        "static_assert(kDLFloat8_e3m4 == 7 && kDLFloat8_e8m0fnu == 14 && kDLFloat4_e2m1fn == 17);"
    )
    official = Path(importlib.util.find_spec("tvm_ffi").origin).parent / "include"
    assert native.compiles("\n".join(lines), f"-I{official}") == ""


class OldProducer:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class NewProducer(OldProducer):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize(
    "wrap", [np.asarray, torch.from_numpy, memoryview, OldProducer, NewProducer]
)
def test_a_view_is_the_callers_own_memory(views, wrap):
    values = np.arange(6, dtype="float32")
    views.double_it(wrap(values[1::2]))
    assert values.tolist() == [0, 2, 2, 6, 4, 10]


def test_other_arrays(views):
    immutable = jnp.ones(2)
    assert views.address(immutable) == immutable.unsafe_buffer_pointer()
    assert views.address(TensorInfo((2,), "int8", "cuda:1", address=4096)) == 4096
    values = array.array("f", [1, 2])
    views.double_it(values)
    values.append(3)  # The buffer has been released.
    assert values.tolist() == [2, 4, 3]


@pytest.mark.parametrize(
    ("code", "make"),
    [
        ("input_dtype", lambda: np.ones(2)),
        ("read_only", lambda: jnp.ones(2)),
        ("read_only", lambda: NewProducer(np.frombuffer(bytes(8), "float32"))),
        ("overlaps_itself", lambda: torch.ones(1).expand(2)),
        ("lazy_negation", lambda: torch.tensor([1j]).conj().imag),
        ("byte_order", lambda: memoryview(np.ones(2, ">f4"))),
        ("input_device", lambda: TensorInfo((2,), "float32", "cuda:0", address=4096)),
        ("no_memory", lambda: TensorInfo((2,), "float32", address=4096)),
    ],
)
def test_no_bad_array_gives_up_its_pointer(views, code, make):
    with raises(f"errbridge.{code}", tensor="x"):
        views.double_it(make())


def test_what_is_not_a_usable_array(views):
    with pytest.raises(TypeError, match="incompatible function arguments"):
        views.address([1, 2])
    with raises("errbridge.unsupported_dtype", actual="object"):
        views.address(np.array([None]))
