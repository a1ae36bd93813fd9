"""Each operation with PyTorch's answer, on the edge values of each dtype."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.nn import functional

from errbridge.fusion import DataType

#: complex32 and packed float4 can only be moved.
DTYPES = [t.value for t in DataType if t.value not in ("null", "complex32", "float4_e2m1fn_x2")]

# The kinds of dtype that an operation takes: bool, integer, floating and complex.
UNARY = {
    "bifc": """abs square reciprocal sqrt rsqrt exp log sin cos tan sinh cosh tanh sigmoid silu real
        imag isnan isinf isfinite isreal logical_not set segment_set""",
    "bif": """ceil floor round trunc frac sign signbit exp2 expm1 log2 log10 log1p asin acos atan
        asinh acosh atanh erf erfc lgamma relu gelu isposinf isneginf""",
    "ifc": "neg",
    "bi": "bitwise_not",
}
BINARY = {
    "bifc": "add mul truediv pow eq ne logical_and logical_or logical_xor",
    "bif": "atan2 nextafter maximum minimum lt le gt ge",
    "ifc": "sub div",
    "if": "floor_div mod fmod remainder",
    "bi": "bitwise_and bitwise_or bitwise_xor",
    "i": "bitwise_left_shift bitwise_right_shift logical_right_shift",
}
REDUCTIONS = {"bifc": "sum prod", "bif": "max min", "fc": "mean var"}
DIVISIONS = {"div", "floor_div", "mod", "fmod", "remainder"}
NUMBERS = [3, 0.1, True, -7, -1e4, 0.5, float("inf"), float("nan"), 1.5 - 2j]


def kind_of(dtype: str) -> str:
    return {"u": "i", "b": "b" if dtype == "bool" else "f"}.get(dtype[0], dtype[0])


def is_tiny(dtype: str) -> bool:
    return dtype.startswith(("float8", "float4"))


def edges(dtype: str) -> np.ndarray:
    kind = kind_of(dtype)
    if kind == "b":
        return np.array([False, True])
    if kind == "i":
        info = np.iinfo("int64" if dtype == "uint64" else dtype)  # PyTorch computes in int64.
        values = np.array([info.min, info.min + 1, -7, -1, 0, 1, 2, 3, 7, info.bits, 100, info.max])
        return values[values >= np.iinfo(dtype).min].astype(dtype)
    info = ml_dtypes.finfo(dtype)
    most, least = float(info.max), float(info.smallest_subnormal)
    if kind == "c":  # Both sides of the cut along the negative reals, and moduli that overflow.
        pairs = [(0, 0), (1, 0), (-4, 0.0), (-4, -0.0), (0.0, 2), (-0.0, -2), (0.1, 0.3), (-3, 1.5)]
        pairs += [(np.log(most) + 0.2, 0.8), (most * 0.9, most * 0.9), (-most, 1), (least, least)]
        return np.array([complex(*pair) for pair in pairs], dtype)
    sizes = [0.0, least, float(info.tiny), 0.1, 0.5, 1.0, 2.5, 3.0, 1e4, most, np.inf]
    return np.array([*sizes, *(-size for size in sizes), np.nan]).astype(dtype)


def to_torch(array: np.ndarray) -> torch.Tensor:
    """In its own dtype if PyTorch has arithmetic in that, and otherwise in a wider one."""
    name = array.dtype.name
    if name == "bfloat16":
        return torch.tensor(array.view("int16")).view(torch.bfloat16)
    wider = "int64" if name in ("uint16", "uint32", "uint64") else name
    return torch.tensor(array.astype("float32" if is_tiny(name) else wider))


def _floating(function: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch refuses integers for these, where we take them as float32."""
    return lambda *given: function(
        *(x if x.is_floating_point() or x.is_complex() else x.float() for x in given)
    )


def _keeping_bools(function: Callable[..., Any]) -> Callable[..., Any]:
    def reference(*given: Any) -> torch.Tensor:
        if torch.result_type(given[0], given[-1]) != torch.bool:
            return function(*given)
        return function(*(torch.as_tensor(x).int() for x in given)).bool()

    return reference


def _truediv(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """PyTorch's complex division overflows on the way, so NumPy does it in a wider type."""
    result = torch.true_divide(a, b)
    if not result.is_complex():
        return result
    wide = np.asarray(a, np.clongdouble) / np.asarray(b, np.clongdouble)
    return torch.tensor(wide.astype(result.numpy().dtype))


def _div(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    dtype = torch.result_type(a, b)
    if dtype.is_floating_point or dtype.is_complex:
        return _truediv(a, b)
    return _over_minus_one(lambda a, b: a.div(b, rounding_mode="trunc"))(a, b)


def _one_by_one(function: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch's vector remainders are NaN where the quotient overflows. Strides avoid them."""

    def reference(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        dtype = torch.result_type(a, b)
        pairs = torch.stack(torch.broadcast_tensors(a.to(dtype), b.to(dtype)), 1)
        return function(*pairs.unbind(1))

    return reference


def _over_minus_one(function: Callable[..., Any], is_rest: bool = False) -> Callable[..., Any]:
    """The lowest integer over -1 traps in PyTorch."""

    def reference(a: Any, b: Any) -> torch.Tensor:
        dtype = torch.result_type(a, b)
        if dtype.is_floating_point:
            return function(a, b)
        a, b = (torch.as_tensor(x).to(dtype) for x in (a, b))
        traps = b.long() == -1
        return torch.where(traps, a * 0 if is_rest else -a, function(a, b.masked_fill(traps, 1)))

    return reference


def _logical_right_shift(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    dtype = torch.result_type(a, b)
    signed = a.to(dtype).numpy()
    unsigned = signed.view(f"u{dtype.itemsize}") >> b.to(dtype).numpy().view(f"u{dtype.itemsize}")
    return torch.tensor(unsigned.view(signed.dtype))


def _widened(function: Callable[..., Any]) -> Callable[..., Any]:
    """A 16-bit float is rounded once, at the end."""

    def reference(*given: Any) -> torch.Tensor:
        if given[0].dtype not in (torch.float16, torch.bfloat16):
            return function(*given)
        return function(*(x.float() if torch.is_tensor(x) else x for x in given)).to(given[0].dtype)

    return reference


def _var(x: torch.Tensor, dim: int) -> torch.Tensor:
    return (x - x.mean(dim, keepdim=True)).abs().square().sum(dim) / (x.size(dim) - 1)


REFERENCES: dict[str, Callable[..., Any]] = {
    **{n: _keeping_bools(getattr(torch, n)) for n in ("abs", "square", "relu", "pow")},
    **{n: _keeping_bools(getattr(torch, n)) for n in ("ceil", "floor", "round", "trunc")},
    **{n: _floating(getattr(torch, n)) for n in ("frac", "nextafter")},
    "silu": _floating(lambda x: x * x.sigmoid() if x.is_complex() else functional.silu(x)),
    # PyTorch's own loses the small values of the left tail, and overflows on the right.
    "gelu": _floating(lambda x: (x.double() / 2 * (-x.double() / 2**0.5).erfc()).to(x.dtype)),
    "sign": lambda x: torch.where(x.isnan(), x, x.sign()),
    "imag": lambda x: x.imag if x.is_complex() else torch.zeros_like(x),
    "set": torch.clone,
    "segment_set": torch.clone,
    "sub": lambda a, b: torch.sub(*(x.to(torch.result_type(a, b)) for x in (a, b))),
    "div": _div,
    "truediv": _truediv,
    "reciprocal": lambda x: _truediv(torch.ones_like(x), x),
    "erf": _widened(torch.erf),
    "var": _widened(_var),
    "floor_div": _widened(_over_minus_one(torch.floor_divide)),
    "mod": _over_minus_one(_one_by_one(torch.fmod), is_rest=True),
    "fmod": _over_minus_one(_one_by_one(torch.fmod), is_rest=True),
    "remainder": _over_minus_one(_one_by_one(torch.remainder), is_rest=True),
    "logical_right_shift": _logical_right_shift,
    "max": torch.amax,
    "min": torch.amin,
}


@dataclasses.dataclass
class Case:
    name: str
    kinds: str
    #: Numbers and lists as they are, the name of each input, and "dtype" for the one under test.
    arguments: tuple[Any, ...]
    reference: Callable[..., Any] | None = None

    def __str__(self) -> str:
        return f"{self.name}{self.arguments}"

    def given(self, inputs: dict[str, Any]) -> list[Any]:
        def value(argument: Any) -> Any:
            if isinstance(argument, list):
                return [value(item) for item in argument]
            if not isinstance(argument, str):
                return argument
            return inputs["x"].dtype if argument == "dtype" else inputs[argument]

        return value(list(self.arguments))

    def in_torch(self, *given: Any) -> torch.Tensor:
        function = self.reference or REFERENCES.get(self.name) or getattr(torch, self.name)
        return function(*given)


def inputs_of(dtype: str) -> dict[str, np.ndarray]:
    """`x` and `y` hold every pair of edges, and `rows` holds the same pairs side by side."""
    values = edges(dtype)
    x, y = np.repeat(values, len(values)), np.tile(values, len(values))
    tame = np.array([[1, 2, 0], [0.5, 1, 1]]).astype(dtype)
    return {
        "x": x,
        "y": y,
        "z": np.roll(y, 3),
        "nonzero": np.where(y == 0, np.ones_like(y), y) if kind_of(dtype) in "bi" else y,
        "mask": np.arange(len(x)) % 3 == 0,
        "rows": np.stack([x, y], 1),
        "tame": tame,
        "tame_t": tame.T,
        "bias": tame[:, 0].copy(),
        "index": np.array([1, 0, 1]),
        "indices": np.array([[1, 0, 0], [1, 1, 0]]),
    }


def _table(table: dict[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, kinds) for kinds, names in table.items() for name in names.split())


def tensor_cases() -> Iterator[Case]:
    for name, kinds in _table(UNARY):
        yield Case(name, kinds, ("x",))
    for name, kinds in _table(BINARY):
        yield Case(name, kinds, ("x", "nonzero" if name in DIVISIONS else "y"))
    for name, kinds in _table(REDUCTIONS):
        yield Case(name, kinds, ("rows", 1))
    yield Case("where", "bifc", ("mask", "x", "y"))
    yield Case("clamp", "bif", ("x", "y", "z"), lambda x, y, z: x.maximum(y).minimum(z))
    yield Case("threshold", "bif", ("x", "y", "z"), lambda x, y, z: torch.where(x <= y, z, x))
    yield Case("lerp", "bifc", ("x", "y", "z"), _floating(torch.lerp))
    yield Case("add_alpha", "ifc", ("x", "y", 3), _widened(lambda x, y, n: x + y * n))
    yield Case("sub_alpha", "ifc", ("x", "y", 3), _widened(lambda x, y, n: x - y * n))
    yield Case("addcmul", "ifc", ("x", "y", "z", 3), _widened(lambda x, y, z, n: x + n * y * z))
    yield Case("matmul", "ifc", ("tame", "tame_t"), _widened(torch.matmul))
    yield Case("linear", "ifc", ("tame", "tame", "bias"), _widened(functional.linear))
    moves: dict[str, tuple[tuple[Any, ...], Callable[..., Any]]] = {
        "broadcast": (("x", [True, False]), lambda x, _: x[None]),
        "broadcast_in_dim": (("bias", [2, 3], [0]), lambda x, *_: x[:, None].expand(2, 3)),
        "expand": (("rows", [2, -1, -1]), torch.Tensor.expand),
        "reshape": (("rows", [2, -1]), torch.reshape),
        "permute": (("rows", [1, 0]), torch.permute),
        "squeeze": (("rows", []), lambda x, _: x),
        "stride_order": (("rows", [0, 1]), lambda x, _: x),
        "partial": (("rows",), torch.clone),
        "slice": (("x", [1], [-1], [2]), lambda x, *_: x[1:-1:2]),
        "pad": (("x", [1, 2], 1), lambda x, widths, n: functional.pad(x, widths, value=n)),
        "index_select": (("rows", "index", 1), lambda x, i, dim: x.index_select(dim, i)),
        "gather": (("rows", "indices", 1), lambda x, i, dim: x.gather(dim, i)),
        "take_along_axis": (("tame", "indices", 0), torch.take_along_dim),
        "embedding_fwd": (("indices", "rows"), functional.embedding),
        "triu": (("rows", -3), torch.triu),
    }
    yield Case("cat", "bifc", (["x", "y"],), torch.cat)
    yield Case("full", "bifc", ([2], 3, "dtype"), lambda shape, n, t: torch.full(shape, n, dtype=t))
    yield Case(
        "iota", "bifc", (3, 1, 2, "dtype"), lambda *given: torch.arange(1, 6, 2).to(given[3])
    )
    for name, (arguments, reference) in moves.items():
        yield Case(name, "bifc", arguments, reference)


def number_cases(dtype: str, numbers: list[Any]) -> Iterator[Case]:
    """A Python number on either side of each binary operation that takes the two."""
    for (name, kinds), number in itertools.product(_table(BINARY), numbers):
        kind = max(kind_of(dtype), kind_of(type(number).__name__), key="bifc".index)
        if kind in kinds and not (dtype.startswith("uint") and number == -7):
            yield Case(name, "bifc", ("x", number))
            yield Case(name, "bifc", (number, "nonzero" if name in DIVISIONS else "x"))
    for number in numbers:
        if not (dtype.startswith("uint") and number == -7):
            yield Case("where", "bifc", ("mask", "x", number))
