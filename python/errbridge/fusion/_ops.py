"""`fd.ops`: the operations of a definition, with nvFuser's names and keywords."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from errbridge.fusion._pointwise import Operand, Pointwise
from errbridge.fusion._suggestions import unknown_operation
from errbridge.fusion._values import Scalar, Tensor, Vector
from errbridge.tensor import _settings

Sizes = Sequence[int | Scalar]
Axes = Sequence[int] | int | None


def _listed(axes: object) -> object:
    return [axes] if hasattr(axes, "__index__") and not hasattr(axes, "__len__") else axes


def _reduced(dims: Axes, dim: int | None, keepdim: bool) -> dict[str, Any]:
    axes = dim if dims is None else dims
    return {
        "dims": [] if axes is None else _listed(axes),
        "all": [axes is None],
        "keepdim": [bool(keepdim)],
    }


def _reduction(kind: str) -> Callable[..., Any]:
    def method(
        self: "Ops",
        arg: Tensor,
        dims: Axes = None,
        keepdim: bool = False,
        dtype: object = None,
        *,
        dim: int | None = None,
        name: str | None = None,
    ) -> Any:
        """Reduces over `dims`, by default all of them, in `dtype` if that is given."""
        return self._record(kind, (arg,), name, dtype=dtype, **_reduced(dims, dim, keepdim))

    method.__name__, method.__qualname__ = kind, f"Ops.{kind}"
    return method


class Ops(Pointwise):
    """Each operation takes `name=`, which is what errors then call its result."""

    sum = _reduction("sum")
    prod = _reduction("prod")
    max = _reduction("max")
    min = _reduction("min")
    mean = _reduction("mean")

    def var(
        self,
        arg: Tensor,
        dims: Axes = None,
        correction: int = 1,
        keepdim: bool = False,
        dtype: object = None,
        *,
        name: str | None = None,
    ) -> Any:
        """The variance. Its divisor is the number of elements less `correction`."""
        reduced = _reduced(dims, None, keepdim)
        return self._record("var", (arg,), name, dtype=dtype, **reduced, correction=[correction])

    def var_mean(
        self,
        arg: Tensor,
        dims: Axes = None,
        correction: int = 1,
        keepdim: bool = False,
        dtype: object = None,
        *,
        name: str | None = None,
    ) -> tuple[Any, Any]:
        """The variance and the mean."""
        reduced = {**_reduced(dims, None, keepdim), "dtype": dtype, "spelling": "var_mean"}
        names = [None, None] if name is None else [f"{name}[0]", f"{name}[1]"]
        mistakes = len(self._recorder.mistakes)
        var = self._record("var", (arg,), names[0], index=0, **reduced, correction=[correction])
        if len(self._recorder.mistakes) > mistakes:
            return var, var
        return var, self._record("mean", (arg,), names[1], index=1, **reduced)

    def matmul(self, arg_a: Tensor, arg_b: Tensor, *, name: str | None = None) -> Any:
        """As NumPy's. It is checked here, and computed by the inputs' own array library."""
        return self._record("matmul", (arg_a, arg_b), name)

    def linear(
        self, arg_a: Tensor, arg_b: Tensor, bias: Tensor | None = None, *, name: str | None = None
    ) -> Any:
        """`arg_a @ arg_b.T + bias`."""
        return self._record("linear", (arg_a, arg_b, bias)[: 2 if bias is None else 3], name)

    def partial(self, arg: Tensor, *, name: str | None = None) -> Any:
        """This device's part of a reduction or product over a split axis, to be all-reduced.

        It can only be an output. Where the axis is whole, it is the whole result.
        """
        return self._record("partial", (arg,), name)

    def broadcast(
        self, arg: Tensor, is_broadcast_dim: Sequence[bool], *, name: str | None = None
    ) -> Any:
        """Adds an axis of size 1 for each True."""
        return self._record("broadcast", (arg,), name, is_broadcast_dim=is_broadcast_dim)

    def broadcast_in_dim(
        self, arg: Tensor, shape: Sizes, broadcast_dims: Sequence[int], *, name: str | None = None
    ) -> Any:
        """Stretches to `shape`, with axis i at `broadcast_dims[i]`. -1 keeps a size."""
        return self._record(
            "broadcast_in_dim", (arg,), name, shape=shape, broadcast_dims=broadcast_dims
        )

    def expand(self, arg: Tensor, shape: Sizes, *, name: str | None = None) -> Any:
        """Stretches axes of size 1, and adds leading ones. -1 keeps a size."""
        return self._record("expand", (arg,), name, shape=shape)

    def reshape(self, arg: Tensor, new_shape: Sizes, *, name: str | None = None) -> Any:
        """One size may be -1."""
        return self._record("reshape", (arg,), name, new_shape=new_shape)

    def permute(self, arg: Tensor, dims: Sequence[int], *, name: str | None = None) -> Any:
        """Axis i of the result is axis `dims[i]`."""
        return self._record("permute", (arg,), name, dims=dims)

    def squeeze(
        self,
        arg: Tensor,
        dims: Sequence[int] | int,
        squeeze_expanded: bool = False,
        *,
        name: str | None = None,
    ) -> Any:
        """Drops axes of size 1, and with `squeeze_expanded`, ones that were stretched from it."""
        return self._record(
            "squeeze", (arg,), name, dims=_listed(dims), expanded=[bool(squeeze_expanded)]
        )

    def slice(
        self,
        arg: Tensor,
        start_indices: Sizes,
        end_indices: Sizes,
        strides: Sizes | None = None,
        manual_normalization: bool = False,
        *,
        name: str | None = None,
    ) -> Any:
        """As Python slices. With `manual_normalization`, a bound out of range is an error."""
        return self._record(
            "slice",
            (arg,),
            name,
            start_indices=start_indices,
            end_indices=end_indices,
            strides=[] if strides is None else strides,
            manual=[bool(manual_normalization)],
            unit=[strides is None],
        )

    def cat(
        self,
        tensors: Sequence[Tensor],
        dim: int = 0,
        manual_padding: bool = False,
        *,
        name: str | None = None,
    ) -> Any:
        """With `manual_padding`, each tensor is already padded with zeros to the result's size."""
        return self._record("cat", tensors, name, dim=[dim], padded=[bool(manual_padding)])

    def pad(
        self,
        arg: Tensor,
        pad_widths: Sizes,
        value: Operand | None = None,
        *,
        name: str | None = None,
    ) -> Any:
        """The widths come in pairs, from the last axis backwards. A negative one cuts."""
        return self._record(
            "pad", (arg, 0 if value is None else value), name, pad_widths=pad_widths
        )

    def index_select(self, arg: Tensor, index: Tensor, dim: int, *, name: str | None = None) -> Any:
        """The slices along `dim` that `index` lists."""
        return self._record("index_select", (arg, index), name, dim=[dim])

    def full(
        self, shape: Sizes, fill_value: Operand, dtype: object = None, *, name: str | None = None
    ) -> Any:
        """By default it is float32."""
        return self._record("full", (fill_value,), name, dtype=dtype, shape=shape)

    def iota(
        self,
        length: int | Scalar,
        start: Operand | None = None,
        step: Operand | None = None,
        dtype: object = None,
        *,
        name: str | None = None,
    ) -> Any:
        """`start + i * step` for each i below `length`. By default it is 0, 1, 2... in int64."""
        operands = (0 if start is None else start, 1 if step is None else step)
        return self._record("iota", operands, name, dtype=dtype, length=[length])

    def stride_order(
        self, arg: Tensor, stride_order: Sequence[int], *, name: str | None = None
    ) -> Any:
        """Asks for a layout if the result is an output. 0 marks the innermost axis."""
        return self._record("stride_order", (arg,), name, stride_order=stride_order)

    def size(self, arg: Tensor, dim: int, *, name: str | None = None) -> Any:
        """The size of one axis, as a scalar."""
        return self._record("size", (arg,), name, dim=[dim])

    def shape(self, arg: Tensor) -> Vector:
        """The size of each axis."""
        return (
            arg.shape() if isinstance(arg, Tensor) else Vector([self.size(arg, 0)], is_faulty=True)
        )

    tensor_sizes = shape

    def at(self, arg: Vector, index: int) -> Scalar:
        """One element of a vector."""
        if not isinstance(arg, Vector):
            raise _settings.invalid("arg", arg, "a vector")
        if not arg._is_faulty and not -len(arg) <= _settings.integer("index", index) < len(arg):
            raise _settings.invalid("index", index, f"one within the vector's {len(arg)} elements")
        return arg[index]

    if not TYPE_CHECKING:

        def __getattr__(self, operation: str) -> Callable[..., NoReturn]:
            if operation.startswith("_"):
                raise AttributeError(operation)

            def missing(*args: object, **kwargs: object) -> NoReturn:
                known = [name for name in dir(self) if not name.startswith("_")]
                error = unknown_operation(_settings.text("operation", operation), known)
                raise error.with_label(self._recorder.users_call().label("called here"))

            return missing
