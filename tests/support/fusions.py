"""Short ways to write a fusion in a test."""

import numpy as np

from errbridge.fusion import FusionDefinition


def define(function, *examples):
    """`function(ops, *tensors)` over inputs of the examples' ranks and dtypes, with free sizes."""
    with FusionDefinition() as fd:
        tensors = [
            fd.define_tensor([-1] * example.ndim, dtype=example.dtype, name=name)
            for example, name in zip(examples, "xyzw", strict=False)
        ]
        results = function(fd.ops, *tensors)
        for result in results if isinstance(results, tuple) else [results]:
            fd.add_output(result)
    return fd


def run(function, *inputs):
    outputs = define(function, *inputs).execute(inputs)
    return outputs[0] if len(outputs) == 1 else outputs


def softmax(ops, x):
    exp = ops.exp(x - ops.max(x, [-1], keepdim=True))
    return exp / ops.sum(exp, [-1], keepdim=True)


def numpy_softmax(x):
    exp = np.exp(x - x.max(-1, keepdims=True))
    return exp / exp.sum(-1, keepdims=True)


def uniform(*shape, dtype="float32"):
    return np.random.default_rng(0).uniform(-2, 2, shape).astype(dtype)
