"""What a definition's calls return. Python's operators on them add operations."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, overload

from errbridge import Error, errors
from errbridge.fusion._suggestions import unknown_index, unknown_method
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

    def __float__(self) -> NoReturn:
        error = errors.other_spelling("float(value)")
        raise self._placed(error.with_help("compute with `fd.ops`, such as `fd.ops.sqrt(value)`"))

    def __int__(self) -> NoReturn:
        error = errors.other_spelling("int(value)")
        raise self._placed(error.with_help("write `fd.ops.cast(value, DataType.Int)`"))

    def _placed(self, error: Error) -> Error:
        return error.with_label(self._recorder.users_call().label("in this call"))


class Scalar(Value):
    """One number. In promotion it counts only for its category, as a Python number does."""

    __slots__ = ()

    def __pow__(self, other: Any) -> Any:
        """As in Python, an integer to a negative power is a float."""
        if isinstance(other, int) and other < 0 and "int" in self._described()[0]:
            other = float(other)
        return self._recorder.operation("pow", (self, other))


class _Joinable(Sequence[Scalar]):
    """Sizes that join others with `+`, as a tuple does."""

    def __add__(self, other: Sequence[int | Scalar]) -> list[int | Scalar]:
        return [*self, *other] if isinstance(other, Sequence) else NotImplemented

    def __radd__(self, other: Sequence[int | Scalar]) -> list[int | Scalar]:
        return [*other, *self] if isinstance(other, Sequence) else NotImplemented


class _Sizes(_Joinable):
    """What `x.shape` is: a method as in nvFuser, and a sequence as in PyTorch."""

    def __init__(self, tensor: Tensor, measure: Callable[[Tensor], Vector]) -> None:
        self._tensor, self._measure = tensor, measure

    def __call__(self) -> Vector:
        return self._measure(self._tensor)

    def __len__(self) -> int:
        return self._tensor.ndim

    def __iter__(self) -> Iterator[Scalar]:
        return iter(self())

    def __getitem__(self, index: Any) -> Any:
        return self()[index] if isinstance(index, slice) else self._tensor.size(index)

    def __repr__(self) -> str:
        return repr(self._tensor._described()[1])


class _AlsoASequence:
    def __init__(self, method: Callable[[Tensor], Vector]) -> None:
        self._method = method

    @overload
    def __get__(self, tensor: None, owner: type) -> Callable[[Tensor], Vector]: ...
    @overload
    def __get__(self, tensor: Tensor, owner: type) -> _Sizes: ...
    def __get__(self, tensor: Tensor | None, owner: type) -> Callable[..., Vector]:
        return self._method if tensor is None else _Sizes(tensor, self._method)


class Tensor(Value):
    """A tensor of a definition. It has no data, and takes slices, as in `x[..., :4]`."""

    __slots__ = ()
    __iter__ = None  # Or Python would iterate by `__getitem__`.
    _operations: ClassVar[Sequence[str]] = ()  # The names in `fd.ops`, which fills this in.

    @property
    def ndim(self) -> int:
        return len(self._described()[1])

    def size(self, dim: int | None = None) -> Scalar:
        """The size of one axis; under a mesh, the global one. `shape` has them all."""
        if dim is None:
            raise self._placed(errors.other_spelling("Tensor.size()").with_help("use `.shape`"))
        size: Scalar = self._recorder.operation("size", (self,), dim=[dim])
        return size

    @_AlsoASequence
    def shape(self) -> Vector:
        """The size of each axis. `x.shape[-1]` works as well as `x.shape()[-1]`."""
        if self._recorder.native.describe(self._id) is None:
            return Vector([self.size(0)], is_faulty=True)
        size = self._recorder.operation
        return Vector([size("size", (self,), index=axis, dim=[axis]) for axis in range(self.ndim)])

    @property
    def T(self) -> Any:
        """The same elements, with the axes in reverse order."""
        return self._recorder.operation("permute", (self,), dims=range(self.ndim)[::-1])

    @property
    def mT(self) -> Any:
        """The same elements, with the last two axes swapped."""
        return self._recorder.operation("permute", (self,), dims=[*range(self.ndim - 2), -1, -2])

    def __getitem__(self, key: object) -> Any:
        cuts: list[Any] = list(key) if isinstance(key, tuple) else [key]
        at = next((i for i, cut in enumerate(cuts) if cut is ...), len(cuts))
        del cuts[at : at + 1]
        cuts[at:at] = [slice(None)] * (self.ndim - len(cuts))
        for cut in cuts:
            if not isinstance(cut, slice):
                return self._recorder.refuse("slice", unknown_index(cut, isinstance(cut, Tensor)))
        return self._recorder.operation(
            "slice",
            (self,),
            start_indices=[0 if cut.start is None else cut.start for cut in cuts],
            end_indices=[sys.maxsize if cut.stop is None else cut.stop for cut in cuts],
            strides=[1 if cut.step is None else cut.step for cut in cuts],
            manual_normalization=False,
            unit=[False],
        )

    def __setitem__(self, key: object, value: object) -> None:
        error = errors.other_spelling("tensor[...] = value")
        self._recorder.refuse("slice", error.with_help("make a new tensor with `fd.ops.where`"))

    if not TYPE_CHECKING:

        def __getattr__(self, method: str) -> Callable[..., Any]:
            if method.startswith("_") or not unknown_method(method, "x", self._operations):
                return object.__getattribute__(self, method)

            def missing(*args: object, **kwargs: object) -> NoReturn:
                name = self._recorder.sources.written(self._id) or "x"
                raise self._placed(unknown_method(method, name, self._operations))

            return missing


class Vector(_Joinable):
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
