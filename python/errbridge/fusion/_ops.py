"""`fd.ops`: the operations of a definition, with nvFuser's names and keywords."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from errbridge.fusion._pointwise import Operand, Pointwise
from errbridge.fusion._suggestions import unknown_keyword, unknown_operation
from errbridge.fusion._values import Scalar, Tensor, Vector
from errbridge.tensor import DataType, _settings

Sizes = Sequence[int | Scalar]
Axes = Sequence[int] | int | None


def _listed(axes: object) -> object:
    return [axes] if hasattr(axes, "__index__") and not hasattr(axes, "__len__") else axes


def _reduced(dims: object, dim: Axes, keepdim: bool, others: dict[str, object]) -> dict[str, Any]:
    axes = dim if dims is None else dims
    listed = [] if axes is None else _listed(axes)
    if others:
        listed = unknown_keyword(_settings.text("keyword", next(iter(others))))
    elif dims is not None and dim is not None:
        listed = _settings.invalid("dim", dim, "None, since `dims` is given")
    elif isinstance(axes, bool):
        listed = _settings.invalid("dims", axes, "an axis or a list of axes")
    elif isinstance(axes, Tensor | float):
        listed = _settings.invalid("dims", axes, "an axis or a list of axes").with_help(
            "to compare two operands, use `fd.ops.maximum` or `fd.ops.minimum`"
        )
    return {"dims": listed, "all": [axes is None], "keepdim": keepdim}


def _reduction(kind: str) -> Callable[..., Any]:
    def method(
        self: "Ops",
        arg: Tensor,
        dims: Axes | DataType = None,
        keepdim: bool = False,
        dtype: object = None,
        *,
        dim: Axes = None,
        name: str | None = None,
        **others: object,
    ) -> Any:
        """Reduces over `dims`, by default all of them, in `dtype` if that is given.

        `dim` is another name for `dims`. As in nvFuser, a dtype alone may stand second.
        """
        if isinstance(dims, DataType) and dtype is None:
            dims, dtype = None, dims
        return self._record(kind, (arg,), name, dtype=dtype, **_reduced(dims, dim, keepdim, others))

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
        dim: Axes = None,
        name: str | None = None,
        **others: object,
    ) -> Any:
        """The variance. Its divisor is the number of elements less `correction`."""
        reduced = _reduced(dims, dim, keepdim, others)
        return self._record("var", (arg,), name, dtype=dtype, **reduced, correction=[correction])

    def var_mean(
        self,
        arg: Tensor,
        dims: Axes = None,
        correction: int = 1,
        keepdim: bool = False,
        dtype: object = None,
        *,
        dim: Axes = None,
        name: str | None = None,
        **others: object,
    ) -> tuple[Any, Any]:
        """The variance and the mean."""
        reduced = {**_reduced(dims, dim, keepdim, others), "dtype": dtype, "spelling": "var_mean"}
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
            "squeeze", (arg,), name, dims=_listed(dims), squeeze_expanded=squeeze_expanded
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
            manual_normalization=manual_normalization,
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
        return self._record("cat", tensors, name, dim=[dim], manual_padding=manual_padding)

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

    def gather(self, arg: Tensor, index: Tensor, dim: int, *, name: str | None = None) -> Any:
        """As `torch.gather`. The result has the shape of `index`, which has the rank of `arg`."""
        return self._record("gather", (arg, index), name, dim=[dim])

    def take_along_axis(
        self, arg: Tensor, index: Tensor, dim: int, *, name: str | None = None
    ) -> Any:
        """As `gather`, except that the two broadcast against each other along the other axes."""
        return self._record("take_along_axis", (arg, index), name, dim=[dim])

    def embedding_fwd(
        self,
        input: Tensor,
        weight: Tensor,
        padding_idx: Operand | None = None,
        max_norm: Operand | None = None,
        norm_type: Operand | None = None,
        scale_grad_by_freq: Operand | None = None,
        sparse: Operand | None = None,
        *,
        name: str | None = None,
    ) -> Any:
        """The row of `weight` for each index in `input`, as `torch.nn.functional.embedding`.

        A row whose `norm_type`-norm is above `max_norm` is scaled down to it in the result, and
        `weight` is left as it is. The other three arguments matter only to a gradient.
        """
        if max_norm is None:
            return self._record("embedding_fwd", (weight, input), name, normed=[False])
        power = 2.0 if norm_type is None else norm_type
        for setting, given in (("max_norm", max_norm), ("norm_type", power)):
            is_faulty = isinstance(given, Tensor) and given.dtype is DataType.Null
            if not is_faulty and not isinstance(given, Scalar | numbers.Real):
                mistake = _settings.invalid(setting, given, "a real number or a scalar")
                return self._recorder.refuse("embedding_fwd", mistake)
        rows = self._record("embedding_fwd", (weight, input), "", normed=[True])
        if rows.dtype is DataType.Null:
            return rows
        step = functools.partial(self._record, name="", spelling="embedding_fwd")
        along_rows = _reduced(-1, None, True, {})
        wide = step("cast", (rows,), dtype="float32" if rows.dtype.itemsize < 4 else None)
        sizes = step("abs", (wide,))
        # Dividing by the largest element keeps the powers in range, an infinite one included.
        largest = step("max", (sizes,), **along_rows)
        total = step("sum", (step("pow", (sizes / largest, power)),), **along_rows)
        norm = largest * step("pow", (total, step("reciprocal", (power,))))
        if not (isinstance(power, int | float) and power > 0):  # The formula misses two limits.
            count = step("sum", (step("sign", (sizes,)),), **along_rows)
            norm = step("where", (step("eq", (power, 0)), count, norm))
            smallest = step("min", (sizes,), **along_rows)
            norm = step("where", (step("isneginf", (power,)), smallest, norm))
        scale = step("where", (norm > max_norm, max_norm / (norm + 1e-7), 1))
        return step("cast", (wide * scale,), name=name, dtype=rows.dtype)

    def triu(self, input: Tensor, diagonal: int | Scalar = 0, *, name: str | None = None) -> Any:
        """Zeroes what lies below `diagonal` in the last two axes. The main diagonal is 0."""
        return self._record("triu", (input,), name, diagonal=[diagonal])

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
                error = unknown_operation(_settings.text("operation", operation), _NAMES)
                raise error.with_label(self._recorder.users_call().label("called here"))

            return missing


_NAMES = [name for name in dir(Ops) if not name.startswith("_")]
Tensor._operations = _NAMES
