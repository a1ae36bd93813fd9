"""Checking three arrays: first their dtypes and shapes, then the rules of an attention kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from beartype import beartype
from jaxtyping import Float32, jaxtyped

from errbridge.tensor import Signature, Spec
from harness import compare, statement, table

LINEAR = Signature(
    x=Spec("float32", ["batch", "d"]), w=Spec("float32", ["d", "n"]), b=Spec("float32", ["n"])
)
HEADS = Spec("floating", "*batch heads d", strides={-1: 1}, multiple_of={"d": 8})
ATTENTION = Signature(
    q=HEADS, k=HEADS, angles=Spec("float32", "d/2", one_of={-1: [32, 64]}, optional=True)
)


def linear(library: Any, kind: type) -> None:
    def by_hand(x: Any, w: Any, b: Any, dtype: Any = library.float32) -> None:
        assert x.dtype == dtype and w.dtype == dtype and b.dtype == dtype
        assert x.ndim == 2 and w.ndim == 2 and b.ndim == 1
        assert x.shape[1] == w.shape[0] and w.shape[1] == b.shape[0]

    def annotated(x: Any, w: Any, b: Any) -> None:
        pass

    shapes = {"x": "batch d", "w": "d n", "b": "n"}
    annotated.__annotations__ = {name: Float32[kind, shape] for name, shape in shapes.items()}
    arrays = [library.ones(shape, dtype=library.float32) for shape in ((4, 8), (8, 16), (16,))]
    scope = dict(zip("xwb", arrays, strict=True))
    typed = jaxtyped(typechecker=beartype)(annotated)
    timers = {
        "`Signature.check`": statement("s.check(x=x, w=w, b=b)", s=LINEAR, **scope),
        "asserts by hand": statement("f(x, w, b)", f=by_hand, **scope),
        "jaxtyping with beartype": statement("f(x, w, b)", f=typed, **scope),
    }
    table(f"Three arrays of {library.__name__}", compare(timers))


def attention_in_numpy(q: Any, k: Any, angles: Any = None) -> None:
    shape = q.shape
    assert q.dtype.kind == "f" and k.dtype.kind == "f"
    assert len(shape) >= 2 and k.shape == shape and shape[-1] % 8 == 0
    assert q.strides[-1] == q.itemsize and k.strides[-1] == k.itemsize
    if angles is not None:
        assert angles.dtype == np.float32
        assert angles.shape == (shape[-1] // 2,) and shape[-1] in (64, 128)


def attention_in_torch(q: Any, k: Any, angles: Any = None) -> None:
    shape = q.shape
    assert q.is_floating_point() and k.is_floating_point()
    assert len(shape) >= 2 and k.shape == shape and shape[-1] % 8 == 0
    assert q.stride(-1) == 1 and k.stride(-1) == 1
    if angles is not None:
        assert angles.dtype == torch.float32
        assert angles.shape == (shape[-1] // 2,) and shape[-1] in (64, 128)


def attention(library: Any, by_hand: Callable[..., None]) -> None:
    packed = library.ones((2, 16, 3, 4, 64), dtype=library.float16)
    scope = {
        "q": packed[:, :, 0],
        "k": packed[:, :, 1],
        "a": library.ones(32, dtype=library.float32),
    }
    decorated = ATTENTION(lambda q, k, angles=None: None)
    timers = {
        "`Signature.check`": statement("s.check(q=q, k=k, angles=a)", s=ATTENTION, **scope),
        "asserts by hand": statement("f(q, k, a)", f=by_hand, **scope),
        "an empty function under `@signature`": statement("f(q, k, a)", f=decorated, **scope),
    }
    table(f"The rules of attention, on {library.__name__}", compare(timers))


linear(np, np.ndarray)
linear(torch, torch.Tensor)
attention(np, attention_in_numpy)
attention(torch, attention_in_torch)
