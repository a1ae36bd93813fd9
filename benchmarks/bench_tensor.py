"""Checking the dtypes and shapes of three arrays."""

from typing import Any

import numpy as np
import torch
from beartype import beartype
from jaxtyping import Float32, jaxtyped

from errbridge.tensor import Signature, Spec
from harness import compare, statement, table

signature = Signature(
    x=Spec("float32", ["batch", "d"]), w=Spec("float32", ["d", "n"]), b=Spec("float32", ["n"])
)

for library, kind in ((np, np.ndarray), (torch, torch.Tensor)):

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
    table(
        f"Three arrays of {library.__name__}",
        compare(
            {
                "`Signature.check`": statement("s.check(x=x, w=w, b=b)", s=signature, **scope),
                "asserts by hand": statement("f(x, w, b)", f=by_hand, **scope),
                "jaxtyping with beartype": statement(
                    "f(x, w, b)", f=jaxtyped(typechecker=beartype)(annotated), **scope
                ),
            }
        ),
    )
