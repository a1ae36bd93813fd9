"""Random input for what we parse ourselves. Only a typed error may come out, and no InternalError.

Each target makes a fixed number of seeded attempts, or runs for ERRBRIDGE_FUZZ_SECONDS.
"""

import copy
import itertools
import os
import random
import re
import subprocess
import time

import pytest

import errbridge
from errbridge._bridge import template
from errbridge.catalog import _cpp, _lint, _pages, _python
from errbridge.catalog._load import read
from errbridge.fusion import FusionDefinition, Schedule, Target
from support import native, programs, samples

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
INTERNAL_ID = re.compile(r"unnamed tensor|\b[Tvb]\d+\b|TensorId|Array<|\b1000\d\d\d\b")


def fuzz(attempts, attempt):
    seconds = float(os.environ.get("ERRBRIDGE_FUZZ_SECONDS", 0))
    deadline, refused = time.monotonic() + seconds, 0
    for seed in itertools.count():
        if seed >= attempts and time.monotonic() > deadline:
            break
        try:
            refused += bool(attempt(random.Random(seed)))
        except BaseException as error:
            if not isinstance(error, errbridge.Error) or isinstance(error, errbridge.InternalError):
                error.add_note(f"seed {seed}")
                raise
            assert str(error).replace("\n", "").replace("\t", "").encode()
            refused += 1
    print(f"{seed} attempts, {refused} refused")
    assert 0 < refused < seed


def mutated(rng, text):
    for _ in range(rng.randint(0, 3)):
        at, other = rng.randint(0, len(text)), rng.randint(0, len(text))
        inserted = rng.choice([rng.choice(PIECES), text[other : other + rng.randint(0, 30)], ""])
        text = text[:at] + inserted + text[at + rng.choice([0, 0, 1, 8]) :]
    return text


def test_catalogs_and_templates(tmp_path):
    originals = {
        path.name: path.read_text() for path in (native.ROOT / "examples/imgops/errors").iterdir()
    }

    def attempt(rng):
        for name, text in originals.items():
            changed = mutated(rng, text) if rng.random() < 0.6 else text
            (tmp_path / name).write_bytes(changed.encode(errors="surrogatepass"))
        catalog, faults = read(tmp_path)
        assert all(str(fault) for fault in [*faults, *_lint.faults(catalog)])
        if not faults:
            compile(_python.module(catalog), "generated", "exec")
            assert all(text.isascii() for text in _cpp.headers(catalog).values())
            assert _pages.markdown(catalog, {})
            for entry in catalog.entries.values():
                values = {field.name: field.name for field in entry.fields}
                assert template.fill(entry.message, values) == entry.message.format(**values)
        return faults

    fuzz(600, attempt)


def test_from_dict():
    original = samples.whole_story().to_dict()
    values = [
        None,
        True,
        -1,
        2**70,
        1.5,
        "",
        "\ud800\n",
        [],
        {},
        [None],
        b"",
        original["related"][0],
    ]

    def attempt(rng):
        data = copy.deepcopy(original)
        for _ in range(rng.randint(1, 2)):
            holder = data
            while holder:
                key = (
                    rng.choice(list(holder))
                    if isinstance(holder, dict)
                    else rng.randrange(len(holder))
                )
                if not isinstance(holder[key], list | dict) or rng.random() < 0.3:
                    holder.pop(key) if rng.random() < 0.2 else holder.__setitem__(
                        key, copy.deepcopy(rng.choice(values))
                    )
                    break
                holder = holder[key]
        error = errbridge.Error.from_dict(data)
        assert errbridge.report(error).encode()
        assert str(copy.deepcopy(error)) == str(error)

    fuzz(1500, attempt)


def test_legacy_text():
    legacy = native.module("cases_pybind11").legacy

    def attempt(rng):
        text = (
            mutated(rng, "Expected T1_g[ iS2{i3}, iS3{i4} ] or `T1` as T1")
            .replace("\0", "")
            .replace("\ud800", "")
        )
        with pytest.raises(errbridge.DTypeError) as caught:
            legacy(text)
        assert caught.value.message.count("`bias`") <= text.count("T1")
        assert caught.value.tensors or caught.value.message == text
        return caught.value.message.count("`bias`") != 2

    fuzz(3000, attempt)


def test_target_names():
    def attempt(rng):
        target = Target(
            mutated(rng, rng.choice(["A100", "sm_90a", "NVIDIA H100 80GB HBM3", "8.6"]))
        )
        target.supports(mutated(rng, "bfloat16"))
        target.check_binary([mutated(rng, "compute_80"), "compute_60"])

    fuzz(3000, attempt)


@pytest.mark.unsanitized
def test_elf_tables(tmp_path):
    from errbridge.audit._scan import scan

    source = 'extern "C" int puts(const char*); namespace ns { int foo() { return puts(TEXT); } }'
    for name in "ab":
        command = [
            "g++",
            "-shared",
            "-fPIC",
            f'-DTEXT="{name}"',
            "-xc++",
            "-",
            "-o",
            tmp_path / f"{name}.so",
        ]
        subprocess.run(command, input=source, text=True, check=True)
    original = (tmp_path / "b.so").read_bytes()
    used = [at for at in range(len(original)) if any(original[max(at - 7, 0) : at + 1])]

    def attempt(rng):
        data = bytearray(original)
        for at in rng.choices(used, k=rng.randint(1, 12)):
            data[at] = rng.choice([0, 1, 255, rng.getrandbits(8)])
        (tmp_path / "b.so").write_bytes(
            data[: rng.randrange(len(data))] if rng.random() < 0.05 else data
        )
        return scan([str(tmp_path)], [], lambda *_: None).unreadable

    fuzz(300, attempt)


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
