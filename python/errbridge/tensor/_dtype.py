"""The types of a tensor's elements."""

import enum
from typing import Any

from errbridge import _core, errors
from errbridge.tensor import _settings

_PYTHON_TYPES = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
_OTHER_NAMES = {"bool_": "bool", "half": "float16", "double": "float64"}


class DataType(enum.Enum):
    """A primitive type. The names are nvFuser's, so `Int` has 64 bits.

    `DataType(x)` takes a NumPy, ml_dtypes, PyTorch or JAX dtype, or its name.
    """

    Bool = "bool"
    Int8 = Char = "int8"
    Int16 = Short = "int16"
    Int32 = "int32"
    Int = Int64 = Index = "int64"
    UInt8 = Byte = "uint8"
    UInt16 = "uint16"
    UInt32 = "uint32"
    UInt64 = "uint64"
    Half = Float16 = "float16"
    BFloat16 = "bfloat16"
    Float = Float32 = "float32"
    Double = Float64 = "float64"
    ComplexHalf = "complex32"
    ComplexFloat = "complex64"
    ComplexDouble = "complex128"
    Float8_e4m3fn = "float8_e4m3fn"
    Float8_e5m2 = "float8_e5m2"
    Float8_e8m0fnu = "float8_e8m0fnu"
    Float8_e4m3fnuz = "float8_e4m3fnuz"
    Float8_e5m2fnuz = "float8_e5m2fnuz"
    Float8_e4m3 = "float8_e4m3"
    Float8_e3m4 = "float8_e3m4"
    Float8_e4m3b11fnuz = "float8_e4m3b11fnuz"
    Float4_e2m1fn = "float4_e2m1fn"
    Float4_e2m1fn_x2 = "float4_e2m1fn_x2"
    #: No type: where one is optional, it asks for the default.
    Null = "null"

    @classmethod
    def _missing_(cls, value: object) -> "DataType":
        name = name_of(value)
        _core.dtype_facts(name)
        return cls(name)

    def __str__(self) -> str:
        return self.value

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return _core.dtype_facts(self.value)[0]

    @property
    def alignment(self) -> int:
        return _core.dtype_facts(self.value)[1]


def name_of(dtype: Any) -> str:
    """Our name for any library's dtype. Whether there is such a dtype is for C++ to say."""
    if isinstance(dtype, DataType):
        return dtype.value
    if isinstance(dtype, type):
        name = _PYTHON_TYPES.get(dtype, dtype.__name__)
    elif isinstance(dtype, str):
        name = _settings.text("dtype", dtype).removeprefix("torch.")
    elif type(dtype).__module__.partition(".")[0] in ("numpy", "torch", "ml_dtypes") and hasattr(
        dtype, "itemsize"
    ):
        name = str(dtype).removeprefix("torch.")
    else:
        raise errors.unknown_dtype(
            _settings.text("dtype", repr(dtype)), ["float32", "int64", "bool"]
        )
    return _OTHER_NAMES.get(name, name)
