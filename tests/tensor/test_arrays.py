"""Describing real arrays, and copying between them."""

import ctypes
import pickle

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import errbridge
from errbridge.tensor import DataType, Signature, Spec, TensorInfo, copy_into
from errbridge.testing import raises


@pytest.mark.parametrize("dtype", [t for t in DataType if t is not DataType.Null])
def test_each_dtype_from_each_library_that_has_it(dtype):
    name = str(dtype)
    assert DataType(name) is TensorInfo((), name).dtype is dtype
    if name in np.sctypeDict:
        assert DataType(np.dtype(name)) is DataType(np.dtype(name).type) is dtype
        assert TensorInfo.of(np.zeros(2, name)).dtype is dtype
        assert dtype.itemsize == np.dtype(name).itemsize
    if hasattr(jnp, name):
        assert DataType(getattr(jnp, name)) is dtype
    if hasattr(torch, name):
        for _ in range(2):  # The second takes the quick route.
            made = torch.zeros(32, dtype=torch.uint8).view(getattr(torch, name))
            assert DataType(made.dtype) is TensorInfo.of(made).dtype is dtype


def test_an_unknown_dtype_gets_the_nearest():
    with raises("errbridge.unknown_dtype", name="bflaot16") as caught:
        DataType("bflaot16")
    assert caught.error.fields["nearest"][0] == "bfloat16"


def test_what_cannot_be_exported_can_be_described():
    with FakeTensorMode():
        fake = torch.ones(4, 8)[1:].T
    meta = torch.ones(4, 8, device="meta")[1:].T
    grad = torch.ones(4, 8, requires_grad=True)[1:].T
    for tensor in (grad, grad, meta, fake):
        info = TensorInfo.of(tensor)
        assert (info.shape, info.strides, info.device) == ((8, 3), (1, 8), str(tensor.device))
        assert pickle.loads(pickle.dumps(info)) == info
    assert TensorInfo.of(jnp.ones((2, 3), jnp.bfloat16)).strides == (3, 1)
    for tensor in (meta, fake):
        with raises("errbridge.no_memory", tensor="w"):
            copy_into(torch.ones(8, 3), tensor, name="w")


@pytest.mark.parametrize(
    ("code", "make"),
    [
        ("byte_order", lambda: np.ones(2, ">f8")),
        ("lazy_conjugate", lambda: torch.tensor([1j, 2j]).conj()),
        ("lazy_negation", lambda: torch.tensor([1j, 2j]).conj().imag),
        ("ragged_strides", lambda: np.zeros(2, "i1,f8")["f1"]),
        ("not_strided", lambda: torch.ones(2).to_sparse()),
        ("not_strided", lambda: np.ma.ones(2)),
    ],
)
def test_memory_that_is_not_what_it_seems(code, make):
    for given in (make(), make(), TensorInfo.of(make())):
        with raises(f"errbridge.{code}", tensor="x"):
            Signature(x=Spec()).check(x=given)


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("negative_size", ((4, -1), "int8")),
        ("size_overflow", ((2**40, 2**40), "int8")),
        ("size_overflow", ((4,), "float64", "cpu", (2**61,))),
        ("size_overflow", ((2,), "int8", "cpu", (-(2**63),))),
        ("invalid_setting", ((2**64,), "int8")),
        ("invalid_setting", ((1.5,), "int8")),
        ("stride_count", ((4,), "int8", "cpu", ())),
        ("unknown_device", ((4,), "int8", "cuda:-1")),
    ],
)
def test_a_description_that_cannot_be(code, arguments):
    with raises(f"errbridge.{code}"):
        TensorInfo(*arguments)


@pytest.mark.parametrize(
    ("offset", "kind", "value", "code"),
    [
        (0, ctypes.c_uint32, 2, "malformed_dlpack"),
        (40, ctypes.c_int32, 0, "malformed_dlpack"),
        (48, ctypes.c_int32, -1, "malformed_dlpack"),
        (48, ctypes.c_int32, 2**30, "rank_limit"),
        (52, ctypes.c_uint8, 99, "unsupported_dtype"),
        (54, ctypes.c_uint16, 4, "unsupported_dtype"),
        (56, ctypes.c_int64, 0, "malformed_dlpack"),
    ],
)
def test_a_malformed_capsule(offset, kind, value, code):
    capsule = np.ones(4).__dlpack__(max_version=(1, 0))
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    kind.from_address(address + offset).value = value
    with raises(f"errbridge.{code}", tensor="x"):
        TensorInfo.of(capsule, name="x")


def test_a_used_capsule():
    capsule = torch.ones(2).__dlpack__()
    torch.from_dlpack(capsule)
    with raises("errbridge.not_a_capsule", tensor="array"):
        TensorInfo.of(capsule)


@pytest.mark.parametrize(
    ("to", "source"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[1:, ::2], np.s_[:-1, ::2]),
        (np.s_[:], np.s_[::-1]),
    ],
)
def test_a_copy_within_one_buffer(to, source):
    rows = np.arange(20).astype(ml_dtypes.bfloat16).reshape(5, 4)
    expected = rows.copy()
    expected[to] = rows[source]
    copy_into(rows[to], rows[source], name="image")
    np.testing.assert_array_equal(rows, expected)


def test_a_host_copy_to_or_from_a_device():
    host, device = np.ones(4), TensorInfo((4,), "float64", "cuda:0", address=4096)
    with raises("errbridge.host_copy", tensor="image", source="cpu", destination="cuda:0"):
        copy_into(device, host, name="image")
    with raises("errbridge.host_copy", source="cuda:0", destination="cpu") as caught:
        copy_into(host, device, name="image", help="call `download`")
    assert caught.error.help == "call `download`"
    copy_into(torch.from_numpy(host), jnp.zeros(4).__array__().astype("float64"))
    assert host.tolist() == [0] * 4


def test_a_refused_copy_leaves_the_data(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(4))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    with raises("errbridge.read_only", tensor="image"):
        copy_into(mapped, np.zeros(4), name="image")
    with raises("errbridge.copy_dtype", expected="float64", actual="int64") as caught:
        copy_into(np.ones(4), np.arange(3), name="image")
    assert [error.code for error in caught.error.related] == ["errbridge.copy_shape"]
    copy_into(out := np.zeros(4), mapped)
    assert out.tolist() == [1] * 4


class Subclass(torch.Tensor):
    """It is read through PyTorch's Python methods, and a plain tensor without them."""


@pytest.mark.parametrize(
    "dtype",
    sorted({t for t in vars(torch).values() if isinstance(t, torch.dtype)}, key=str),
    ids=str,
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # Of dtypes that are experimental or deprecated.
def test_both_readers_of_a_torch_tensor_agree(dtype):
    def outcome(tensor):
        try:
            return TensorInfo.of(tensor)
        except errbridge.DTypeError as error:
            return error.code, error.fields

    TensorInfo.of(torch.ones(1))
    whole = torch.empty(3, 1, 4, dtype=dtype)
    parts = [] if whole.is_quantized else [whole[1:, :, ::2], whole.transpose(0, 1), whole[:0]]
    for tensor in (whole, *parts):
        assert outcome(tensor) == outcome(tensor.as_subclass(Subclass))


def test_this_pytorch_is_read_without_running_python():
    """Otherwise a private part of it has changed, and every check has become ten times slower."""
    asked = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            asked.append(function)
            return function(*args, **(kwargs or {}))

    for tensor in (torch.ones(2), torch.nn.Parameter(torch.ones(2))):
        first = TensorInfo.of(tensor)
        with Watching():
            assert TensorInfo.of(tensor) == first
    assert asked == []


@pytest.mark.parametrize(("letter", "dtype"), [(b"F", "complex64"), (b"D", "complex128")])
def test_the_complex_formats_of_a_buffer(letter, dtype):
    class Buffer(ctypes.Structure):
        _fields_ = (
            *((name, ctypes.c_ssize_t) for name in ("buf", "obj", "len", "itemsize")),
            *((name, ctypes.c_int) for name in ("readonly", "ndim")),
            ("format", ctypes.c_char_p),
            *((name, ctypes.c_void_p) for name in ("shape", "strides", "suboffsets", "internal")),
        )

    values = np.array([1 + 2j, 3j], dtype)
    buffer = Buffer(values.ctypes.data, 0, values.nbytes, values.itemsize, 1, 1, letter)
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(Buffer))
    view = prototype(("PyMemoryView_FromBuffer", ctypes.pythonapi))(buffer)
    copy_into(out := np.zeros(2, dtype), view)
    assert (view.format, out.tolist()) == (letter.decode(), [1 + 2j, 3j])


def test_an_array_that_is_not_laid_out_as_numpys():
    slots = dict.fromkeys("abcdefgh")
    with raises("errbridge.unknown_array_layout", library="NumPy"):
        TensorInfo.of(
            type("numpy.ndarray", (), {"__slots__": slots, "ndim": property(lambda _: 1)})()
        )
