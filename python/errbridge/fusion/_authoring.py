"""The half of `FusionDefinition` that is used inside its `with` block."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any, Self

from errbridge import Error, errors
from errbridge.fusion import _declarations
from errbridge.fusion._ops import Ops
from errbridge.fusion._recorder import Recorder, optional_dtype
from errbridge.fusion._values import Scalar, Tensor, Vector
from errbridge.tensor import DataType, Mesh, Spec, TensorInfo, _settings

_LONGEST_VECTOR = 128


class Authoring:
    def __init__(self) -> None:
        self._begin_afresh()

    def _begin_afresh(self) -> None:
        self._recorder = Recorder()
        self._is_defined = False
        # A description of each input, for as long as all of them have fixed sizes.
        self._declared: list[TensorInfo] | None = []
        self.ops = Ops(self._recorder)

    def __enter__(self) -> Self:
        if self._is_defined or self._recorder.block is not None:
            raise errors.definition_state("with", "twice on one definition")
        if self._recorder.sources.sites or self._recorder.mistakes:  # The last attempt failed.
            self._begin_afresh()
        self._recorder.block = sys._getframe(1)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        recorder = self._recorder
        # An exception that follows a mistake is most likely its consequence.
        is_due = exception is None or (recorder.mistakes and isinstance(exception, Exception))
        try:
            if not is_due:
                return
            recorder.search(again=True)
        finally:
            recorder.block = None
        mistakes = recorder.finish()
        self._is_defined = not mistakes
        if mistakes:
            for other in mistakes[1:]:
                mistakes[0].with_related(other)
            try:
                raise mistakes[0]
            finally:
                mistakes.clear()  # This frame is in the error's traceback.

    def define_tensor(
        self,
        shape: Sequence[int | str] | None = None,
        contiguity: Sequence[bool | None] | bool | None = None,
        dtype: object = DataType.Float,
        is_cpu: bool = False,
        stride_order: Sequence[int] | None = None,
        *,
        name: str | None = None,
        mesh: Mesh | None = None,
        shard: Mapping[Any, str] | None = None,
        sizes: Sequence[int] | None = None,
        strides: Sequence[int] | None = None,
        static_sizes: bool = False,
    ) -> Tensor:
        """Declares the next input. An extent is a size, -1, or a name that is one size throughout.

        `contiguity` has an entry for each axis, outermost in memory first: True if it runs on from
        the next, False to require nothing, and None for a broadcast axis. `stride_order` ranks the
        axes, with 0 innermost. `sizes` and `strides` give all three by example instead.
        """
        recorder = self._recorder

        def define() -> None:
            typed = optional_dtype(dtype) or "float32"
            if shape is not None and (sizes is not None or strides is not None):
                raise _settings.invalid("shape", shape, "None, since `sizes` or `strides` is given")
            if sizes is not None:
                is_static = _settings.flag("static_sizes", static_sizes)
                example = TensorInfo(sizes, typed, strides=strides)
                extents = [n if is_static or n == 1 else -1 for n in example.shape]
                layout = _declarations.layout_of(example)
                return add(Spec(typed, extents, **placement()), *layout)
            spec = Spec(typed, _settings.extents(shape), **placement())
            rank = len(spec.shape or ())
            flags = _declarations.contiguity_of(contiguity, rank)
            return add(spec, flags, _declarations.order_of(stride_order, rank))

        def placement() -> dict[str, Any]:
            device = "cpu" if _settings.flag("is_cpu", is_cpu) else None
            return {"device": device, "mesh": mesh, "shard": shard}

        def add(spec: Spec, flags: list[bool | None], order: list[int]) -> None:
            native = spec._native((name or recorder.site.name() or "") if shard else "")
            recorder.add_input(recorder.native.add_tensor, native, flags, order, name=name)
            self._describe(spec, flags, order)

        recorder.begin("define_tensor")
        tensor: Tensor = recorder.value(define)
        return tensor

    def _describe(self, spec: Spec, flags: list[bool | None], order: list[int]) -> None:
        declared, self._declared = self._declared, None
        shape = [size for size in spec.shape or () if isinstance(size, int) and size >= 0]
        if declared is not None and len(shape) == len(order) and not spec.shard:
            with contextlib.suppress(Error):
                strides = _declarations.declared_strides(shape, flags, order)
                declared.append(TensorInfo(shape, spec.dtype, strides=strides))
                self._declared = declared

    def from_pytorch(
        self, tensor: object, static_sizes: bool = False, *, name: str | None = None
    ) -> Tensor:
        """Declares an input like `tensor`, which may be any array."""
        found: list[TensorInfo] = []
        self._recorder.begin("from_pytorch")
        if not self._recorder.attempt(lambda: found.append(TensorInfo.of(tensor, name="tensor"))):
            faulty: Tensor = self._recorder.faulty()
            return faulty
        info = found[0]
        return self.define_tensor(
            dtype=info.dtype,
            is_cpu=info.ndim == 0 and info.device == "cpu",
            name=name,
            sizes=info.shape,
            strides=info.strides,
            static_sizes=static_sizes,
        )

    def define_scalar(
        self, value: object = None, dtype: object = None, *, name: str | None = None
    ) -> Scalar:
        """A constant, or with no value, the next input, which is by default a float64."""
        recorder = self._recorder
        if isinstance(value, DataType) and dtype is None:
            value, dtype = None, value

        def define() -> None:
            typed = optional_dtype(dtype)
            if value is not None:
                recorder.add_literal(value, typed, name)
                return
            self._declared = None
            recorder.add_input(recorder.native.add_scalar, typed or "float64", -1, 0, name=name)

        recorder.begin("define_scalar")
        scalar: Scalar = recorder.value(define)
        return scalar

    define_constant = define_scalar

    def define_vector(
        self,
        values: Sequence[int | Scalar] | int | None = None,
        dtype: object = DataType.Int,
        *,
        size: int | None = None,
    ) -> Vector:
        """A list of sizes and scalars, or given a length, the next input.

        A call passes that input as a list, or as in nvFuser, as that many integers in a row.
        """
        recorder, items = self._recorder, list[Scalar]()
        given = size if values is None else values

        def element(item: object) -> int:
            if isinstance(item, Scalar) or (
                isinstance(item, Tensor) and item.dtype is DataType.Null
            ):
                return recorder.operand(item)
            if (number := _settings.integer("values", item)) < -1:
                raise _settings.invalid("values", item, "a size of 0 or more, or -1")
            return recorder.operand(number)

        def define() -> None:
            typed = optional_dtype(dtype) or "int64"
            if values is not None and size is not None:
                raise _settings.invalid("size", size, "None, since `values` is given")
            if "int" not in typed:
                raise _settings.invalid("dtype", typed, "an integer dtype")
            if not isinstance(given, int) or isinstance(given, bool):
                ids = [element(item) for item in _settings.items("values", given)]
            elif 0 < given <= _LONGEST_VECTOR:
                self._declared = None
                ids = recorder.add_vector(typed, given)
            else:
                raise _settings.invalid("size", given, f"1 to {_LONGEST_VECTOR}")
            items.extend(Scalar(recorder, value) for value in ids)

        recorder.begin("define_vector")
        return (
            Vector(items)
            if recorder.attempt(define)
            else Vector([recorder.faulty()], is_faulty=True)
        )

    def add_output(
        self,
        output: Tensor | Scalar,
        alias_input: Tensor | None = None,
        stride_order: Sequence[int] | None = None,
    ) -> None:
        """Returns a value from the program, or with `alias_input`, writes it over that input."""
        recorder = self._recorder
        if isinstance(alias_input, list | tuple):  # nvFuser takes the order second, too.
            alias_input, stride_order = None, alias_input

        def add() -> None:
            alias = None if alias_input is None else recorder.operand(alias_input)
            order = (
                None if stride_order is None else _settings.integers("stride_order", stride_order)
            )
            recorder.add_output(recorder.operand(output), alias, order)

        recorder.begin("add_output")
        recorder.attempt(add)
        recorder.search()
