"""Random fusion programs, each with NumPy's answer, and random faulty ones."""

import random

import numpy as np

from errbridge.fusion import FusionDefinition


def laid_out(rng, values):
    """The same values in other memory: permuted, strided, reversed or offset."""
    order = rng.sample(range(values.ndim), values.ndim)
    steps = [rng.choice([1, 1, 1, 2, -1]) for _ in order]
    skip = rng.choice([0, 0, 1])
    shape = [values.shape[axis] * abs(step) + skip for axis, step in zip(order, steps, strict=True)]
    array = np.zeros(shape, values.dtype)[(..., *[slice(skip, None)] * values.ndim)]
    array = array[(..., *(slice(None, None, step) for step in steps))].transpose(np.argsort(order))
    array[...] = values
    return array


class Program:
    """Grows a definition and its expected values side by side. Every value is a float64."""

    def __init__(self, seed, sizes=(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 8, 70)):
        self.rng = rng = random.Random(seed)
        self.sizes = sizes
        self.inputs, self.pool = [], []
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        with FusionDefinition() as self.fd:
            self.pool.append(self.input([rng.choice(sizes) for _ in range(rng.randint(0, 3))]))
            for _ in range(rng.randint(1, 10)):
                tensor, values = rng.choice(self.pool[-3:])
                made = rng.choice(steps)(self.fd.ops, tensor, values)
                if made is not None and np.size(made[1]) < 100_000:
                    self.pool.append((made[0], np.asarray(made[1])))
            outputs = [self.pool[-1], *rng.choices(self.pool, k=rng.randint(0, 2))]
            for tensor, values in outputs:
                order = rng.sample(range(values.ndim), values.ndim) if rng.random() < 0.3 else None
                self.fd.add_output(tensor, stride_order=order)
        self.expected = [values for _, values in outputs]

    def check(self, outputs):
        for actual, expected in zip(outputs, self.expected, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-8, strict=True)

    def input(self, shape):
        values = np.random.default_rng(self.rng.getrandbits(32)).uniform(-2, 2, shape)
        return self.declare(np.asarray(values))

    def declare(self, values):
        self.inputs.append(laid_out(self.rng, values) if self.rng.random() < 0.5 else values)
        shape = [self.rng.choice([size, -1]) for size in values.shape]
        return self.fd.define_tensor(shape, dtype=values.dtype), values

    def axes(self, x):
        return self.rng.sample(range(x.ndim), self.rng.randint(0, x.ndim))

    def partner(self, x):
        fitting = [(t, v) for t, v in self.pool if v.shape == x.shape[x.ndim - v.ndim :]]
        if fitting and self.rng.random() < 0.6:
            return self.rng.choice(fitting)
        kept = x.shape[self.rng.randint(0, x.ndim) :]
        return self.input([self.rng.choice([size, size, 1]) for size in kept])

    def step_unary(self, ops, t, x):
        name = self.rng.choice(["sin", "tanh", "abs"])
        return getattr(ops, name)(t), getattr(np, name)(x)

    def step_binary(self, ops, t, x):
        u, y = self.partner(x)
        return self.rng.choice([(t + u, x + y), (u - t, y - x), (t * u, x * y)])

    def step_where(self, ops, t, x):
        u, y = self.partner(x)
        return ops.where(t > 0.123, u, 0.5), np.where(x > 0.123, y, 0.5)

    def step_scalar(self, ops, t, x):
        self.inputs.append(self.rng.uniform(-2, 2))
        return t * (self.fd.define_scalar() + 1), x * (self.inputs[-1] + 1)

    def step_reduce(self, ops, t, x):
        axes, keep = self.axes(x), self.rng.random() < 0.5
        name = self.rng.choice(["sum", "max", "min"]) if x.size else "sum"
        return getattr(ops, name)(t, axes, keep), getattr(np, name)(x, tuple(axes), keepdims=keep)

    def step_normalize(self, ops, t, x):
        if not x.size:
            return None
        axes = self.axes(x)
        var, mean = ops.var_mean(t, axes, correction=0, keepdim=True)
        over = {"axis": tuple(axes), "keepdims": True}
        return (t - mean) * ops.rsqrt(var + 1), (x - x.mean(**over)) / np.sqrt(x.var(**over) + 1)

    def step_permute(self, ops, t, x):
        order = self.rng.sample(range(x.ndim), x.ndim)
        return ops.permute(t, order), x.transpose(order)

    def step_reshape(self, ops, t, x):
        shape = self.rng.choice([[x.size], [1, x.size], list(x.shape[::-1])])
        return ops.reshape(t, shape), x.reshape(shape)

    def step_slice(self, ops, t, x):
        draw = self.rng.randint
        cuts = [slice(draw(-n, n // 2), draw(n // 2, n + 1), draw(1, 2)) for n in x.shape]
        bounds = [[getattr(cut, part) for cut in cuts] for part in ("start", "stop", "step")]
        return ops.slice(t, *bounds), x[(*cuts, ...)]

    def step_broadcast(self, ops, t, x):
        place, shape = self.rng.randint(0, x.ndim), list(t.shape())
        shape.insert(place, size := self.rng.choice([1, 2, 3]))
        made = ops.broadcast_in_dim(t, shape, [a for a in range(x.ndim + 1) if a != place])
        return made, np.expand_dims(x, place).repeat(size, place)

    def step_squeeze(self, ops, t, x):
        return ops.squeeze(t, [a for a, size in enumerate(x.shape) if size == 1]), x.squeeze()

    def step_cat(self, ops, t, x):
        if not x.ndim:
            return None
        axis = self.rng.randrange(x.ndim)
        u, y = self.input([*x.shape[:axis], self.rng.randint(0, 3), *x.shape[axis + 1 :]])
        return ops.cat([t, u, t], axis), np.concatenate([x, y, x], axis)

    def step_pad(self, ops, t, x):
        if not x.ndim:
            return None
        widths = [(self.rng.randint(0, 2), self.rng.randint(0, 2)) for _ in x.shape]
        flat = [width for pair in reversed(widths) for width in pair]
        return ops.pad(t, flat, 1.5), np.pad(x, widths, constant_values=1.5)

    def step_select(self, ops, t, x):
        if not x.ndim or not x.size:
            return None
        axis = self.rng.randrange(x.ndim)
        chosen = self.rng.choices(range(x.shape[axis]), k=self.rng.randint(0, 4))
        index, values = self.declare(np.array(chosen, "int32"))
        return ops.index_select(t, index, axis), x.take(values, axis)

    def step_gather(self, ops, t, x):
        if not x.ndim or not x.size:
            return None
        axis = self.rng.randrange(x.ndim)
        shape = [self.rng.randint(1, 4 if a == axis else n) for a, n in enumerate(x.shape)]
        chosen = np.random.default_rng(self.rng.getrandbits(32)).integers(x.shape[axis], size=shape)
        read = x[tuple(slice(None if a == axis else n) for a, n in enumerate(shape))]
        return ops.gather(t, self.declare(chosen)[0], axis), np.take_along_axis(read, chosen, axis)

    def step_embedding(self, ops, t, x):
        if x.ndim != 2 or not x.size:
            return None
        shape = self.rng.choices([1, 2, 3], k=self.rng.randint(0, 2))
        chosen = np.random.default_rng(self.rng.getrandbits(32)).integers(len(x), size=shape)
        return ops.embedding_fwd(self.declare(np.asarray(chosen))[0], t), x[chosen]

    def step_triu(self, ops, t, x):
        diagonal = self.rng.randint(-2, 2)
        return (ops.triu(t, diagonal), np.triu(x, diagonal)) if x.ndim > 1 else None

    def step_iota(self, ops, t, x):
        if not x.ndim:
            return None
        return t + ops.iota(t.size(-1), 1, 2), x + (1 + 2 * np.arange(x.shape[-1]))

    def step_matmul(self, ops, t, x):
        if not x.ndim:
            return None
        u, y = self.input([x.shape[-1], *self.rng.choice([[], [2], [1]])])
        return ops.matmul(t, u), x @ y


def define_anything(rng, fd):
    """Calls operations with arguments that are often wrong. Returns the inputs."""
    dtypes = ["float32", "float32", "int32", "int64", "bool", "float16", "complex64", "uint8"]
    inputs, pool = [], []

    def numbers():
        choices = [-2, -1, -1, 0, 0, 1, 1, 2, 3, 4, 2**62, -(2**63)]
        return rng.choices(choices[: rng.choice([10, 10, 12])], k=rng.randint(0, 3))

    def value():
        return rng.choice(pool) if rng.random() < 0.9 else rng.choice([0, 2, 1.5, True, None, "x"])

    def sizes():
        return [value() if rng.random() < 0.1 else number for number in numbers()]

    def number():
        return rng.randint(-2, 2)

    def flag():
        return rng.random() < 0.5

    def dtype():
        return rng.choice([*dtypes, "bfloat16", "complex32", "float8_e5m2"])

    unary = [
        "neg",
        "abs",
        "exp",
        "erf",
        "sign",
        "isnan",
        "bitwise_not",
        "logical_not",
        "ceil",
        "real",
        "gelu",
        "set",
    ]
    binary = [
        "add",
        "sub",
        "div",
        "pow",
        "remainder",
        "lt",
        "bitwise_and",
        "bitwise_left_shift",
        "logical_right_shift",
        "nextafter",
        "matmul",
        "linear",
    ]
    calls = {
        **dict.fromkeys(unary, (value,)),
        **dict.fromkeys(binary, (value, value)),
        **dict.fromkeys(["sum", "max", "prod", "mean"], (value, numbers, flag)),
        **dict.fromkeys(["reshape", "expand", "pad", "permute", "stride_order"], (value, sizes)),
        "where": (value, value, value),
        "cast": (value, dtype),
        "var": (value, numbers, number),
        "broadcast": (value, lambda: [flag() for _ in numbers()]),
        "broadcast_in_dim": (value, sizes, numbers),
        "squeeze": (value, numbers, flag),
        "slice": (value, sizes, sizes, lambda: rng.choice([None, numbers()]), flag),
        "cat": (lambda: [value() for _ in numbers()], number, flag),
        **dict.fromkeys(["index_select", "gather", "take_along_axis"], (value, value, number)),
        "embedding_fwd": (value, value),
        "triu": (value, number),
        "full": (sizes, value, dtype),
        "iota": (lambda: rng.choice([value(), 3]), value, value, dtype),
        "size": (value, number),
    }
    for _ in range(rng.randint(1, 3)):
        shape = rng.choices([0, 1, 2, 2, 3, 4], k=rng.randint(0, 3))
        inputs.append(np.full(shape, rng.randint(0, 2), rng.choice(dtypes)))
        declared = [rng.choice([size, -1, -1, "n"]) for size in shape]
        pool.append(fd.define_tensor(declared, rng.random() < 0.3, inputs[-1].dtype))
    if flag():
        inputs.append(rng.choice([0, 1, 2, -1, 2**40, 1.5]))
        pool.append(fd.define_scalar(None, "int64"))
    for name in rng.choices(list(calls), k=rng.randint(1, 3)):
        pool.append(getattr(fd.ops, name)(*(argument() for argument in calls[name])))
    fd.add_output(pool[-1], alias_input=pool[0] if rng.random() < 0.1 else None)
    return inputs
