"""What a definition's calls return. Python's operators on them add operations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, overload

from errbridge import errors
from errbridge.tensor import DataType

if TYPE_CHECKING:
    from errbridge.fusion._recorder import Recorder
else:
    Recorder = Any  # Its module imports this one, and `get_type_hints` needs some value.


def _unary(kind: str) -> Callable[[Any], Any]:
    return lambda self: self._recorder.operation(kind, (self,))


def _binary(kind: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._recorder.operation(kind, (self, other))


def _both(kind: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return _binary(kind), lambda self, other: self._recorder.operation(kind, (other, self))


class Value:
    __slots__ = ("__weakref__", "_id", "_recorder")
    __array_ufunc__ = None  # A NumPy number on the left then leaves the operator to us.

    def __init__(self, recorder: Recorder, id: int) -> None:
        self._recorder = recorder
        self._id = id

    def _described(self) -> tuple[str, list[int]]:
        return self._recorder.native.describe(self._id) or ("null", [])

    @property
    def dtype(self) -> DataType:
        """`DataType.Null` if its definition was refused."""
        return DataType(self._described()[0])

    def __repr__(self) -> str:
        name = self._recorder.sources.written(self._id)
        dtype, shape = self._described()
        return f"<{type(self).__name__} {name}{' ' * bool(name)}{dtype}{shape or ''}>"

    def __bool__(self) -> NoReturn:
        raise errors.truth_value().with_label(self._recorder.sources.label(self._id, "this value"))

    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("bitwise_not")
    __add__, __radd__ = _both("add")
    __sub__, __rsub__ = _both("sub")
    __mul__, __rmul__ = _both("mul")
    __truediv__, __rtruediv__ = _both("truediv")
    __floordiv__, __rfloordiv__ = _both("floor_div")
    __mod__, __rmod__ = _both("remainder")
    __pow__, __rpow__ = _both("pow")
    __matmul__, __rmatmul__ = _both("matmul")
    __and__, __rand__ = _both("bitwise_and")
    __or__, __ror__ = _both("bitwise_or")
    __xor__, __rxor__ = _both("bitwise_xor")
    __lshift__, __rlshift__ = _both("bitwise_left_shift")
    __rshift__, __rrshift__ = _both("bitwise_right_shift")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None else self._recorder.operation("eq", (self, other))

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None else self._recorder.operation("ne", (self, other))


class Scalar(Value):
    """One number. In promotion it counts only for its category, as a Python number does."""

    __slots__ = ()


class Tensor(Value):
    """A tensor of a definition. It has no data."""

    __slots__ = ()

    @property
    def ndim(self) -> int:
        return len(self._described()[1])

    def size(self, dim: int) -> Scalar:
        """The size of one axis; under a mesh, the global one."""
        size: Scalar = self._recorder.operation("size", (self,), dim=[dim])
        return size

    def shape(self) -> Vector:
        """The size of each axis."""
        if self._recorder.native.describe(self._id) is None:
            return Vector([self.size(0)], is_faulty=True)
        size = self._recorder.operation
        return Vector([size("size", (self,), index=axis, dim=[axis]) for axis in range(self.ndim)])


class Vector(Sequence[Scalar]):
    """A list of integer scalars, most often a shape."""

    def __init__(self, items: Sequence[Scalar], is_faulty: bool = False) -> None:
        self._items = items
        self._is_faulty = is_faulty  # It then has one faulty item, which stands at every index.

    @property
    def size(self) -> int:
        return len(self)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Scalar]:
        return iter(self._items)

    @overload
    def __getitem__(self, index: int) -> Scalar: ...
    @overload
    def __getitem__(self, index: slice) -> Vector: ...
    def __getitem__(self, index: int | slice) -> Scalar | Vector:
        if isinstance(index, slice):
            return self if self._is_faulty else Vector(self._items[index])
        return self._items[0 if self._is_faulty else index]
