"""Random input for what we parse ourselves. Only a typed error may come out, and no InternalError.

Each target makes a fixed number of seeded attempts, or runs for ERRBRIDGE_FUZZ_SECONDS.
"""

import copy
import itertools
import json
import os
import random
import time
from collections.abc import Callable, Sequence
from typing import Any

import errbridge

PIECES = [
    *"{}[]\"'`=.,#\\\n\0 _-é\ud800",
    "{{",
    '"""',
    "errors.",
    "T1",
    "_g",
    "{i3}",
    "sm_",
    "a",
    "9" * 30,
]


def fuzz(attempts: int, attempt: Callable[[random.Random], object]) -> None:
    """An attempt was refused if it raises or returns something true. Some must be, and not all."""
    seconds = float(os.environ.get("ERRBRIDGE_FUZZ_SECONDS", 0))
    deadline, refused = time.monotonic() + seconds, 0
    for seed in itertools.count():
        if seed >= attempts and time.monotonic() > deadline:
            break
        try:
            refused += bool(attempt(random.Random(seed)))
        except BaseException as error:
            if not is_typed(error):
                error.add_note(f"seed {seed}")
                raise
            assert str(error).encode()
            refused += 1
    print(f"{seed} attempts, {refused} refused")
    assert 0 < refused < seed


def is_typed(error: object) -> bool:
    return isinstance(error, errbridge.Error) and not isinstance(error, errbridge.InternalError)


def check_usable(error: errbridge.BaseError) -> None:
    """Checks that an error can be printed, and that JSON gives it back."""
    try:
        assert errbridge.report(error).encode()
        again = errbridge.Error.from_dict(json.loads(json.dumps(error.to_dict())))
    except errbridge.Error as refusal:  # `fuzz` would take it for a refusal of the input.
        raise AssertionError("the error's own data was refused") from refusal
    assert (again.code, str(again)) == (error.code, str(error))


def mutated(rng: random.Random, text: str, pieces: Sequence[str] = PIECES) -> str:
    for _ in range(rng.randint(0, 3)):
        at, other = rng.randint(0, len(text)), rng.randint(0, len(text))
        inserted = rng.choice([rng.choice(pieces), text[other : other + rng.randint(0, 30)], ""])
        text = text[:at] + inserted + text[at + rng.choice([0, 0, 1, 8]) :]
    return text


def used_places(original: bytes) -> list[int]:
    """Where damage may matter: everywhere but the middle of a run of zeros."""
    return [at for at in range(len(original)) if any(original[max(at - 7, 0) : at + 1])]


def damaged(rng: random.Random, original: bytes, places: Sequence[int]) -> bytes:
    data = bytearray(original)
    for at in rng.choices(places, k=rng.randint(1, 12)):
        data[at] = rng.choice([0, 1, 255, rng.getrandbits(8)])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data)


def altered(rng: random.Random, original: Any, values: Sequence[object]) -> Any:
    """A copy of nested lists and dictionaries, with one or two items removed or replaced."""
    data = copy.deepcopy(original)
    for _ in range(rng.randint(1, 2)):
        holder = data
        while holder:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if isinstance(holder[key], list | dict) and rng.random() >= 0.3:
                holder = holder[key]
                continue
            if rng.random() < 0.2:
                del holder[key]
            else:
                holder[key] = copy.deepcopy(rng.choice(values))
            break
    return data
