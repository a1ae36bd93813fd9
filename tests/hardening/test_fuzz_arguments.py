"""Calls bound functions with arguments of any shape, under each binding library."""

import collections

import numpy as np
import pytest

import errbridge
from hardening.fuzzing import check_usable, fuzz
from support import native

ONE_ARGUMENT = """int32 uint8 int64 uint64 real text ints rows set table record point choice grid
    grids mode dict no_header exact array no_none"""
OTHERS = "maybe bare_optional both scale unnamed twice echo by_position variadic Grid Plain Held"
CALLBACKS = ["ask_ints", "ask_point", "ask_text", "ask_grid"]
KEYWORDS = ["x", "y", "a", "b", "width", "by", "last", "tile", "values", "", "é\0\n", "k" * 500]


class Broken:
    """Whatever a caster asks of it fails."""

    def fail(self, *_):
        raise LookupError

    __index__ = __float__ = __len__ = __getitem__ = __iter__ = __repr__ = fail


class Short:
    """A sequence with fewer items than its length."""

    def __len__(self):
        return 2

    def __getitem__(self, index):
        if index:
            raise IndexError
        return 1


def any_value(rng, leaves, depth=3):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(leaves) if rng.random() < 0.5 else rng.randrange(9)
    items = [any_value(rng, leaves, depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 3]))]
    keys = [rng.choice(["a", "é'\n", "\ud800", 1, None, (1,), 2**70]) for _ in items]
    table = dict(zip(keys, items, strict=True))
    forms = [items, items, tuple(items), collections.deque(items), iter(items)]
    return rng.choice([*forms, table, table.values(), set(keys)])


@pytest.mark.filterwarnings("ignore:Conversion of an array", "ignore:nanobind")
@pytest.mark.parametrize("name", ["arguments_pybind11", "arguments_nanobind"])
def test_any_arguments(name):
    ext = native.module(name)
    endless = []
    endless.append(endless)
    leaves = [
        *(None, True, -1, 256, 2**31, 2**63, -(10**5000), 2.5, float("nan"), 1j, ..., int),
        *("", "é" * 200, "\ud800", "\0\x1b", b"\xff", bytearray(2), range(3), endless),
        *(np.ones((2, 3)).T, np.ones(2, "int32"), np.float32(2), np.array("a"), Broken(), Short()),
        *(ext.Grid(2), ext.Mode.Fast, type("é" * 200, (), {})()),
    ]

    def attempt(rng):
        function = rng.choice(rng.choice([ONE_ARGUMENT.split(), OTHERS.split(), CALLBACKS]))
        count = rng.randint(0, 3) if function in OTHERS.split() else 1
        arguments = [any_value(rng, leaves) for _ in range(count)]
        keywords = rng.sample(KEYWORDS, rng.choice([0, 0, 0, 1, 2]))
        if function in CALLBACKS:
            arguments, keywords = [lambda result=arguments[0]: result], []
        try:
            getattr(ext, function)(*arguments, **{key: any_value(rng, leaves) for key in keywords})
        except errbridge.BaseError as error:
            assert isinstance(
                error, errbridge.ValidationError if function in CALLBACKS else TypeError
            )
            assert len(str(error)) < 2000
            check_usable(error)
            return True
        except (LookupError, TypeError) as error:
            # pybind11 lets the exception of a sequence's own `__len__` or `__getitem__` through.
            assert name == "arguments_pybind11"
            assert error.args in [(), ("len() of unsized object",)]
            return True

    fuzz(600, attempt)
