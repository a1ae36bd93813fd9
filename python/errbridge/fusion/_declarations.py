"""The layouts that inputs are declared with."""

from collections.abc import Sequence

from errbridge.tensor import TensorInfo, _settings

Contiguity = list[bool | None]


def contiguity_of(given: object, rank: int) -> Contiguity:
    if given is None or isinstance(given, bool):
        return [bool(given)] * rank
    flags = _settings.items("contiguity", given)
    if not all(flag in (None, True, False) for flag in flags):
        raise _settings.invalid("contiguity", given, "True, False or None for each axis")
    return [None if flag is None else bool(flag) for flag in flags] or [False] * rank


def order_of(given: object, rank: int) -> list[int]:
    order = [] if given is None else _settings.integers("stride_order", given)
    return [place + rank * (-rank <= place < 0) for place in order] or list(range(rank))[::-1]


def layout_of(info: TensorInfo) -> tuple[Contiguity, list[int]]:
    """The most that can be declared of a tensor: its contiguity and its stride order."""
    shape, strides = info.shape, info.strides
    moving = [axis for axis in range(info.ndim) if shape[axis] != 1 and strides[axis] != 0]
    by_stride = iter(sorted(moving, key=lambda axis: -abs(strides[axis])))
    axes = [next(by_stride) if axis in moving else axis for axis in range(info.ndim)]
    contiguity: Contiguity = []
    expected = 1
    for axis in reversed(axes):
        contiguity.insert(0, strides[axis] == expected if axis in moving else None)
        expected = strides[axis] * shape[axis] if axis in moving else expected
    return contiguity, [info.ndim - 1 - axes.index(axis) for axis in range(info.ndim)]


def declared_strides(shape: Sequence[int], flags: Contiguity, order: Sequence[int]) -> list[int]:
    """Dense strides, in which an axis that is declared broadcast takes up no memory."""
    strides, stride = [0] * len(shape), 1
    for axis in sorted(range(len(shape)), key=order.__getitem__):
        if flags[-1 - order[axis]] is not None or shape[axis] <= 1:
            strides[axis], stride = stride, stride * max(shape[axis], 1)
    return strides
