"""Defining and running fusions, on one thread."""

import numexpr
import numpy as np

from errbridge.fusion import FusionDefinition
from harness import compare, statement, table

numexpr.set_num_threads(1)
random = np.random.default_rng(0)
a, b, c = random.random((3, 8 << 20), "float32")

for formula in ("(a * b + c) * (a - b) + c * c", "tanh(a * b + c) * exp(-a)"):
    with FusionDefinition() as fd:
        tensors = {name: fd.define_tensor([-1]) for name in "abc"}
        fd.add_output(eval(formula, {"tanh": fd.ops.tanh, "exp": fd.ops.exp, **tensors}))
    arrays = {"a": a, "b": b, "c": c}
    np.testing.assert_allclose(fd.execute([a, b, c])[0], numexpr.evaluate(formula), 1e-4, 1e-6)
    table(
        f"`{formula}`, 8M floats",
        compare(
            {
                "errbridge": statement("fd.execute([a, b, c])", fd=fd, **arrays),
                "numexpr": statement(f"evaluate({formula!r})", evaluate=numexpr.evaluate, **arrays),
                "NumPy": statement(formula, tanh=np.tanh, exp=np.exp, **arrays),
            },
            rounds=11,
        ),
    )

with FusionDefinition() as fd:
    x = fd.define_tensor([-1, -1])
    weights = fd.ops.exp(x - fd.ops.max(x, [1], keepdim=True))
    fd.add_output(weights / fd.ops.sum(weights, [1], keepdim=True))
SOFTMAX = "e = np.exp(x - x.max(1, keepdims=True)); e / e.sum(1, keepdims=True)"
rows = a.reshape(-1, 1024)
table(
    "Softmax over 8192 rows of 1024",
    compare(
        {
            "errbridge": statement("fd.execute([x])", fd=fd, x=rows),
            "NumPy": statement(SOFTMAX, np=np, x=rows),
        },
        rounds=11,
    ),
)

with FusionDefinition() as fd:
    fd.add_output(fd.define_tensor([-1, -1]) + fd.define_tensor([-1, -1]))
tiny = np.ones((2, 2), "float32")
table(
    "Adding two 2 x 2 arrays",
    compare(
        {
            "a warm `execute`": statement("fd.execute([x, x])", fd=fd, x=tiny),
            "NumPy": statement("x + x", x=tiny),
        }
    ),
)


def chain(length: int) -> None:
    with FusionDefinition() as fd:
        x = y = fd.define_tensor([-1])
        for _ in range(length):
            y = fd.ops.add(y, x)
        fd.add_output(y)
    fd.check()


table(
    "Defining and validating",
    compare(
        {
            "10,000 operations": statement("chain(10_000)", seconds=0.6, chain=chain),
            "100,000 operations": statement("chain(100_000)", seconds=0.6, chain=chain),
        },
        rounds=15,
    ),
)
