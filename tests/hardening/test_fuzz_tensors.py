"""Fuzzes target names, shapes and fusion programs."""

import re
from fractions import Fraction

import numpy as np

import errbridge
from errbridge.fusion import FusionDefinition, Schedule
from errbridge.tensor import Signature, Spec, Target
from hardening.fuzzing import PIECES, fuzz, is_typed, mutated
from support import programs

INTERNAL_ID = re.compile(r"unnamed tensor|\b[Tvb]\d+\b|TensorId|Array<|\b1000\d\d\d\b")
TARGETS = [
    *("A100", "sm_90a", "sm_101a", "sm_107f", "compute_120f", "8.6", "Jetson AGX Thor"),
    *("NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA H20-3e"),
    *("NVIDIA GH200 480GB", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"),
]
#: Each with sizes that fit it, where `n` is 2 and `d` is 4.
SHAPES = {
    "*batch n d/2": (3, 2, 2),
    "#*batch #n (d+n)//2 _": (1, 3, 4),
    "... rows=3 _rows 2*d+1": (3, 1, 9),
    "n-1 d%n -1": (1, 0, 2),
}


def test_target_names():
    pieces = [*PIECES, "GB", "0GB", "9" * 10, "9" * 18, " MIG ", "f"]

    def attempt(rng):
        target = Target(mutated(rng, rng.choice(TARGETS), pieces))
        assert target.memory_bytes is None or target.memory_bytes > 0
        assert Target(target) == target
        target.supports(mutated(rng, "bfloat16"))
        target.check_binary([mutated(rng, rng.choice(["compute_80", "sm_101a"])), "compute_60"])

    fuzz(3000, attempt)


def test_shapes():
    pieces = [*PIECES, *"()*/%+-?nd0", "...", "**", "(" * 70, str(2**63 - 1)]

    def attempt(rng):
        shape, sizes = rng.choice(list(SHAPES.items()))
        shape = mutated(rng, shape, pieces)
        axis = rng.choice([0, -1, 9, "n", "d/2", "batch", mutated(rng, "rows")])
        rule = rng.choice([{}, {}, {"strides": {axis: 1}}, {"multiple_of": {axis: 2}}])
        spec = Spec(shape=rng.choice([shape, shape.split(" ")]), **rule)
        array = np.empty(rng.choice([sizes, rng.choices(range(5), k=rng.randint(0, 5))]))
        Signature(x=spec, y=Spec(shape="n d")).check(array, np.empty((2, 4)))

    fuzz(2000, attempt)


def formula(rng, depth):
    if depth == 0:
        return rng.choice(["n", "d", "n", "d", "0", "1", "2", "7"])
    left, right = (formula(rng, rng.randrange(depth)) for _ in range(2))
    operator = rng.choice(["+", "-", "*", "/", "//", "%"])
    return rng.choice(["{}{}{}", "({}{}{})"]).format(left, operator, right)


def test_a_formula_means_what_it_does_in_python():
    def fits(signature, sizes, size):
        try:
            signature.check(np.empty((*sizes.values(), 0)), np.empty((size, 0)))
        except errbridge.Error as error:
            assert is_typed(error)
            return False
        return True

    def attempt(rng):
        text, sizes = formula(rng, 4), {"n": rng.randint(0, 12), "d": rng.randint(0, 12)}
        exact = {name: Fraction(size) for name, size in sizes.items()}
        # `//` gives an `int`, and the `/` of two of those would round.
        in_python = re.sub(r"(?<!/)/(?!/)", "*F(1)/", re.sub(r"\d+", r"F(\g<0>)", text))
        try:
            value = eval(in_python, {"F": Fraction}, exact)
        except ZeroDivisionError:
            value = Fraction(-1)
        is_size = value >= 0 and value.denominator == 1
        signature = Signature(x=Spec(shape="n d 0"), y=Spec(shape=f"{text} 0"))
        nearest = abs(int(value))
        assert fits(signature, sizes, nearest) == is_size, (text, sizes)
        assert not fits(signature, sizes, nearest + 1), (text, sizes)
        return not is_size

    fuzz(500, attempt)


def test_fusion_programs():
    def attempt(rng):
        try:
            with FusionDefinition() as fd:
                inputs = programs.define_anything(rng, fd)
            schedule = Schedule(
                *(rng.choice([None, None, *c]) for c in ([1, 2048], [2, 8], [True], [32]))
            )
            if rng.random() < 0.5:
                fd.lower(inputs, target=rng.choice(["V100", "H100", "H100"]), schedule=schedule)
            fd.execute(inputs)
        except errbridge.Error as error:
            for each in error.group().exceptions:
                assert not INTERNAL_ID.search(
                    "\n".join([each.message, each.help, *each.context])
                ), error
            raise
        valid = programs.Program(rng.getrandbits(32))
        valid.check(valid.fd.execute(valid.inputs))

    fuzz(3000, attempt)
