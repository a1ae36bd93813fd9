"""Fuzzes the text that `diagnose` reads: tickets, and the wordings of array libraries."""

import re

import numpy as np
import torch

import errbridge
from hardening.fuzzing import PIECES, check_usable, fuzz, is_typed, mutated
from support.diagnosis import caught

MISTAKES = [
    *("a + b", "a @ a", "a.reshape(4, -1)", "a.sum(3)", "a[rows]", "a[b]", "a[:, 7]"),
    *("xp.concatenate([a, b])", "xp.linalg.inv(half)", "xp.einsum('ij,j', a, b)"),
]
PYTORCHS_MISTAKES = ["a @ a.T.double()", "a.T.view(6)", "xp.embedding(a, rows)", "a + a.to('meta')"]
MACHINES_WORDINGS = [
    "CUDA out of memory. Tried to allocate 20.00 MiB. GPU 0 has a total capacity of 7.79 GiB",
    "CUDA error: no kernel image is available for execution on the device",
    "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu",
]


def test_tickets(c_library):
    texts = [c_library.text("uneven", tile) for tile in (3, 4)]
    lines = {tile: text.splitlines()[-1] for tile, text in zip((3, 4), texts, strict=True)}

    def attempt(rng):
        text = mutated(rng, "\n".join(rng.choices(texts, k=rng.randint(1, 2))), [*PIECES, *"0f"])
        error = errbridge.diagnose(rng.choice([RuntimeError, OSError, KeyError])(text))
        if error is None:
            assert not text.endswith(tuple(lines.values()))
            return True
        assert error.code == "tiles.uneven"
        assert lines[error.fields["tile"]].removeprefix("more: ") in text

    fuzz(150, attempt)


def test_the_wordings_of_libraries():
    def failure(xp, code):
        arrays = {"a": xp.ones((2, 3)), "b": xp.ones(4), "half": xp.eye(2, dtype=xp.float16)}
        return caught(exec, code, {"xp": xp, "rows": xp.asarray([0, 9]), **arrays})

    failures = [failure(xp, code) for xp in (np, torch) for code in MISTAKES]
    failures += [failure(torch, code) for code in PYTORCHS_MISTAKES]
    wordings = [*map(str, failures), *MACHINES_WORDINGS]
    numbers = ["0", "1", "2", "3", "-1", "-9", "9" * 19, "9" * 30, "9" * 320, "1.5", "٣"]

    def attempt(rng):
        real = rng.choice(failures)
        text = mutated(rng, rng.choice([str(real), rng.choice(wordings)]))
        text = re.sub(r"\d+", lambda n: rng.choice(numbers) if rng.random() < 0.2 else n[0], text)
        exception = RuntimeError(text).with_traceback(real.__traceback__)
        error = errbridge.diagnose(exception)
        assert (exception.args, vars(exception)) == ((text,), {})
        if error is None:
            return True
        assert is_typed(error) and error.__cause__ is exception
        assert set(error.tensors) <= {"a", "b", "half", "rows"}
        check_usable(error)

    fuzz(200, attempt)
