"""The pointwise half of `fd.ops`."""

from collections.abc import Callable
from typing import Any

from errbridge.fusion._recorder import Recorder
from errbridge.fusion._values import Value
from errbridge.tensor import DataType, _settings

Operand = Value | bool | int | float | complex


def _unary(kind: str) -> Callable[..., Any]:
    def method(self: "Pointwise", arg: Operand, *, name: str | None = None) -> Any:
        return self._record(kind, (arg,), name)

    method.__name__, method.__qualname__ = kind, f"Ops.{kind}"
    return method


def _binary(kind: str) -> Callable[..., Any]:
    def method(self: "Pointwise", arg1: Operand, arg2: Operand, *, name: str | None = None) -> Any:
        return self._record(kind, (arg1, arg2), name)

    method.__name__, method.__qualname__ = kind, f"Ops.{kind}"
    return method


class Pointwise:
    """Operands broadcast as in NumPy, and their types promote as in PyTorch."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._record = recorder.operation

    abs = _unary("abs")
    neg = _unary("neg")
    ceil = _unary("ceil")
    floor = _unary("floor")
    round = _unary("round")
    trunc = _unary("trunc")
    frac = _unary("frac")
    sign = _unary("sign")
    signbit = _unary("signbit")
    square = _unary("square")
    reciprocal = _unary("reciprocal")
    sqrt = _unary("sqrt")
    rsqrt = _unary("rsqrt")
    exp = _unary("exp")
    exp2 = _unary("exp2")
    expm1 = _unary("expm1")
    log = _unary("log")
    log2 = _unary("log2")
    log10 = _unary("log10")
    log1p = _unary("log1p")
    sin = _unary("sin")
    cos = _unary("cos")
    tan = _unary("tan")
    asin = _unary("asin")
    acos = _unary("acos")
    atan = _unary("atan")
    sinh = _unary("sinh")
    cosh = _unary("cosh")
    tanh = _unary("tanh")
    asinh = _unary("asinh")
    acosh = _unary("acosh")
    atanh = _unary("atanh")
    erf = _unary("erf")
    erfc = _unary("erfc")
    lgamma = _unary("lgamma")
    relu = _unary("relu")
    sigmoid = _unary("sigmoid")
    silu = _unary("silu")
    gelu = _unary("gelu")
    real = _unary("real")
    imag = _unary("imag")
    isnan = _unary("isnan")
    isinf = _unary("isinf")
    isfinite = _unary("isfinite")
    isposinf = _unary("isposinf")
    isneginf = _unary("isneginf")
    isreal = _unary("isreal")
    logical_not = _unary("logical_not")
    bitwise_not = _unary("bitwise_not")

    add = _binary("add")
    sub = _binary("sub")
    mul = _binary("mul")
    div = _binary("div")
    truediv = _binary("truediv")
    floor_div = _binary("floor_div")
    mod = _binary("mod")
    fmod = _binary("fmod")
    remainder = _binary("remainder")
    pow = _binary("pow")
    atan2 = _binary("atan2")
    nextafter = _binary("nextafter")
    maximum = _binary("maximum")
    minimum = _binary("minimum")
    eq = _binary("eq")
    ne = _binary("ne")
    lt = _binary("lt")
    le = _binary("le")
    gt = _binary("gt")
    ge = _binary("ge")
    logical_and = _binary("logical_and")
    logical_or = _binary("logical_or")
    logical_xor = _binary("logical_xor")
    bitwise_and = _binary("bitwise_and")
    bitwise_or = _binary("bitwise_or")
    bitwise_xor = _binary("bitwise_xor")
    bitwise_left_shift = _binary("bitwise_left_shift")
    bitwise_right_shift = _binary("bitwise_right_shift")
    logical_right_shift = _binary("logical_right_shift")

    def where(self, condition: Operand, x: Operand, y: Operand, *, name: str | None = None) -> Any:
        """`x` where the bool `condition` holds, and `y` elsewhere."""
        return self._record("where", (condition, x, y), name)

    def threshold(
        self, arg: Operand, threshold: Operand, value: Operand, *, name: str | None = None
    ) -> Any:
        """`value` where `arg` is at most `threshold`, and `arg` elsewhere."""
        return self._record("threshold", (arg, threshold, value), name)

    def lerp(
        self, start: Operand, end: Operand, weight: Operand, *, name: str | None = None
    ) -> Any:
        """`start + weight * (end - start)`."""
        return self._record("lerp", (start, end, weight), name)

    def add_alpha(
        self, arg1: Operand, arg2: Operand, alpha: Operand, *, name: str | None = None
    ) -> Any:
        """`arg1 + arg2 * alpha`."""
        return self._record("add_alpha", (arg1, arg2, alpha), name)

    def sub_alpha(
        self, arg1: Operand, arg2: Operand, alpha: Operand, *, name: str | None = None
    ) -> Any:
        """`arg1 - arg2 * alpha`."""
        return self._record("sub_alpha", (arg1, arg2, alpha), name)

    def addcmul(
        self,
        arg: Operand,
        tensor1: Operand,
        tensor2: Operand,
        value: Operand,
        *,
        name: str | None = None,
    ) -> Any:
        """`arg + value * tensor1 * tensor2`."""
        return self._record("addcmul", (arg, tensor1, tensor2, value), name)

    def clamp(
        self,
        arg: Operand,
        min_val: Operand | None = None,
        max_val: Operand | None = None,
        *,
        name: str | None = None,
    ) -> Any:
        """`arg`, held within whichever bounds are given."""
        bounds = [bound for bound in (min_val, max_val) if bound is not None]
        kind = ("cast", "minimum" if min_val is None else "maximum", "clamp")[len(bounds)]
        return self._record(kind, (arg, *bounds), name, spelling="clamp")

    def cast(self, arg: Operand, dtype: object, *, name: str | None = None) -> Any:
        """A float saturates on its way to a 32-bit or 64-bit integer, and NaN becomes 0."""
        if dtype is None or dtype is DataType.Null or (isinstance(dtype, str) and dtype == "null"):
            return self._recorder.refuse("cast", _settings.invalid("dtype", dtype, "a dtype"))
        return self._record("cast", (arg,), name, dtype=dtype)

    def set(self, arg: Operand, *, name: str | None = None) -> Any:
        """The same values, as a new tensor."""
        return self._record("cast", (arg,), name, spelling="set")

    segment_set = set
