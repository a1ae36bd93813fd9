"""What a kernel requires of its arguments."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ParamSpec, TypeVar

from errbridge import _core
from errbridge.tensor import _mesh, _settings
from errbridge.tensor._dtype import name_of
from errbridge.tensor._mesh import Mesh

P = ParamSpec("P")
R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class Spec:
    """The requirements on one argument. Whatever is left out is not checked."""

    #: One dtype, or a list of those accepted.
    dtype: object = None
    #: For each axis a size, -1 for any, or a name that is one size throughout a signature.
    shape: Sequence[int | str | None] | None = None
    _: dataclasses.KW_ONLY
    #: Such as "cuda:1", or "cuda" for any. Arguments with none have to share one device.
    device: object = None
    contiguous: bool = False
    #: Of the first element, in bytes.
    align: int = 1
    #: Its elements are then distinct, and in no other argument unless that is the very same view.
    writable: bool = False
    #: Lets a writable argument share memory with the others.
    may_overlap: bool = False
    #: The width of the signed integer that has to hold every offset.
    index_bits: int = 64
    #: Under a mesh, declared and returned sizes are global, and the arrays are local shards.
    mesh: Mesh | None = None
    #: From an axis, by index or by name, to the mesh axis that splits it.
    shard: Mapping[Any, str] | None = dataclasses.field(default=None, hash=False)

    def __post_init__(self) -> None:
        if self.shape is not None:
            object.__setattr__(self, "shape", tuple(_settings.extents(self.shape)))
        if isinstance(self.dtype, list | tuple | set | frozenset):
            object.__setattr__(self, "dtype", tuple(self.dtype))
            if not self.dtype:
                raise _settings.invalid("dtype", self.dtype, "one dtype or more")
        self._native(None)

    def _native(self, name: str | None) -> _core.Spec:
        """The split axes are looked up once there is a name to give in an error."""
        dtypes = self.dtype if isinstance(self.dtype, tuple) else [self.dtype]
        shape = None if self.shape is None else _settings.extents(self.shape)
        return _core.Spec(
            [] if self.dtype is None else [name_of(dtype) for dtype in dtypes],
            shape,
            None if self.device is None else _settings.device(self.device),
            bool(self.contiguous),
            _settings.integer("align", 1 if self.align is None else self.align),
            bool(self.writable),
            bool(self.may_overlap),
            _settings.integer("index_bits", 64 if self.index_bits is None else self.index_bits, 32),
            _mesh.mesh_axes(self.mesh),
            [] if name is None else _mesh.shards(self.shard, shape or (), name),
        )


class Signature:
    """A `Spec` for each argument, by name. It is also a decorator, which checks every call.

    It keeps nothing from one call to the next, so threads may share it.
    """

    def __init__(self, /, **specs: Spec) -> None:
        for name, spec in specs.items():
            if not isinstance(spec, Spec):
                raise _settings.invalid(name, spec, "a Spec")
        self.specs: Mapping[str, Spec] = MappingProxyType(specs)
        self._native = [(_settings.text("name", n), spec._native(n)) for n, spec in specs.items()]
        self._check = _core.checker(self._native, None)
        if type(self).check is Signature.check:
            vars(self)["check"] = self._check  # A Python frame would double its time.

    def check(self, /, *arrays: object, **named: object) -> dict[str, int]:
        """Raises every mistake at once, or returns the global size of each named extent."""
        return self._check(*arrays, **named)

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        """Checks the arguments that a call passes. None passes where it is the default."""
        parameters = inspect.signature(function).parameters
        places = []
        for name in self.specs:
            parameter = parameters.get(name)
            if parameter is None or parameter.kind in (
                parameter.VAR_POSITIONAL,
                parameter.VAR_KEYWORD,
            ):
                expected = f"a parameter of the function: {', '.join(parameters) or 'it has none'}"
                raise _settings.invalid("spec", name, expected)
            by_name = parameter.kind is parameter.KEYWORD_ONLY
            places.append(
                (-1 if by_name else list(parameters).index(name), parameter.default is None)
            )
        check = _core.checker(self._native, places)

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            check(*args, **kwargs)
            return function(*args, **kwargs)

        return checked

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self.specs), ()

    def __repr__(self) -> str:
        return f"Signature({', '.join(f'{name}={spec}' for name, spec in self.specs.items())})"
