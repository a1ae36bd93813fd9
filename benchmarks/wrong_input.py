"""A call of a fusion that fails with a name and a source line, for bench_bridge.py to time."""

from collections.abc import Callable

import numpy as np

from errbridge.fusion import DataType, FusionDefinition


def wrong_input() -> tuple[Callable[[list[object]], object], list[object]]:
    """`execute`, and inputs for which it raises a `DTypeError` about `bias`."""
    with FusionDefinition() as fd:
        x = fd.define_tensor(shape=[-1, -1], dtype=DataType.Float)
        bias = fd.define_tensor(shape=[-1, -1], dtype=DataType.BFloat16)
        fd.add_output(fd.ops.add(x, bias))
    ones = np.ones((2, 2), "float32")
    return fd.execute, [ones, ones]
