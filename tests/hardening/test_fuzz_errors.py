"""Fuzzes the forms in which an error arrives: data, a C library's JSON and legacy text."""

import copy
import ctypes
import json
import pickle
import traceback

import pytest

import errbridge
from hardening.fuzzing import altered, check_usable, fuzz, mutated
from support import native, samples

VALUES = [None, True, -1, 2**70, 1.5, "", "\ud800\n", [], {}, [None]]
CLASSES = ["ExceptionGroup", "KeyboardInterrupt", "OSError", "SyntaxError", "UnicodeDecodeError"]
STORIES = [("whole", 0), ("every_type", 4), ("bytes", 0), ("gone", 0), ("range", 0), ("errno", 2)]


def test_from_dict():
    original = samples.whole_story().to_dict()
    values = [*VALUES, b"", original["related"][0]]

    def attempt(rng):
        error = errbridge.Error.from_dict(altered(rng, original, values))
        assert errbridge.report(error).encode()
        assert str(copy.deepcopy(error)) == str(error)

    fuzz(1500, attempt)


def test_the_json_of_a_status(c_library):
    stories = [*STORIES, *(("builtin", number) for number in range(22))]
    originals = [json.loads(c_library.json(*story)) for story in stories]
    names = [f"builtins.{name}" for name in CLASSES]
    members = ["errno", "filename", "lineno", "start", "object", "name", "value", "exceptions"]

    def attempt(rng):
        original = dict(rng.choice(rng.choice([originals, originals[: len(STORIES)]])))
        if rng.random() < 0.5:
            original["also"] = rng.sample(names, rng.randint(1, 2))
            original["members"] = {name: rng.choice(VALUES) for name in rng.sample(members, 3)}
        error = errbridge.Error.from_dict(altered(rng, original, [*VALUES, *names]))
        check_usable(error)
        assert traceback.format_exception(error)
        assert str(pickle.loads(pickle.dumps(error))) == str(error)

    fuzz(400, attempt)


def test_any_message_survives_json(c_library):
    def attempt(rng):
        text = mutated(rng, "é€😀 \\u0041 \x1b\x7f\u2028").encode(errors="surrogatepass")
        text = text[rng.choice([0, 0, 1, 3]) : rng.randint(4, 40)]
        written = c_library.call("message_as_json", text, ctypes.c_size_t(len(text)))
        assert json.loads(written)["message"] == text.decode(errors="backslashreplace")
        check_usable(errbridge.Error.from_dict(json.loads(written)))
        return text.decode(errors="ignore").encode() != text

    fuzz(200, attempt)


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
