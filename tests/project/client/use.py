"""A program written against the release. It takes the name of the client's module."""

import array
import importlib
import json
import pickle
import sys
import traceback
from pathlib import Path

import client_errors

import errbridge

client = importlib.import_module(sys.argv[1])


def failure(cls, code, function, *arguments):
    try:
        function(*arguments)
    except cls as error:
        assert getattr(error, "code", None) == code, error
        return error
    raise AssertionError(f"{function} did not raise")


def story(cls, code, name):
    return failure(cls, code, client.story, name)


for route in (client.plain, client.thrown, client.fast):
    assert route(10, 5) == 2
    error = failure(client_errors.TilingError, "client.uneven", route, 10, 3)
    assert isinstance(error, client_errors.ClientError)
    assert isinstance(error, errbridge.SchedulingError)
    assert str(error).startswith("tile size 3 does not divide the width 10 of `image`\n")
    assert error.fields == {"image": "image", "width": 10, "tile": 3}
    assert (error.tensors, error.context) == (["image"], ["while counting"])
    assert error.help == "choose a tile size that divides 10"
    assert error.docs_url == "https://example.org/errors/uneven"
    assert error.native_frames[0].function == "tile_count"

made = client_errors.uneven(image="image", width=10, tile=3)
assert (type(made), made.message, made.help) == (type(error), error.message, error.help)
assert made.docs_url == error.docs_url

error = failure(errbridge.InternalError, "errbridge.internal", client.fast, 13, 1)
assert traceback.extract_tb(error.__traceback__)[-1].name == "tile_count"

error = story(errbridge.LoweringError, "errbridge.lowering", "whole")
assert error.message == "no kernel for `bias` (cast to float32)"
assert (error.context, error.help) == (["while lowering `bias`"], "cast it")
assert error.labels[0] == errbridge.Label("main.py", 2, 1, 4, "run()", "called here")
assert error.labels[1].tensor == "bias"
assert type(error.__cause__) is errbridge.DTypeError
assert error.reasons[0].message == "axis 0 (`batch`) of `bias` (split by 4)"
assert type(error.related[0]) is errbridge.LayoutError
assert pickle.loads(pickle.dumps(error)).to_dict() == error.to_dict()
assert client.summary().split("|")[1:] == [
    *(error.message, "cast it", "errbridge.lowering", "inner", "while lowering `bias`", "bias"),
    *(error.reasons[0].message, "whole_story", "11", "1"),
]

error = story(client_errors.ShapeError, "client.every_type", "types")
rest = ("float32", [4, "d"], "cuda:0", (8, 0), ["a", "b"])
made = client_errors.every_type(0.5, True, "text", 2048, ("w", 1, "batch"), *rest)
assert (error.fields, error.message, error.fatal) == (made.fields, made.message, made.fatal)
assert error.fatal and error.fields["axis"] == {"tensor": "w", "index": 1, "name": "batch"}

error = story(errbridge.ShapeError, "errbridge.shape", "parallel")
assert [each.message for each in error.group().exceptions] == ["item 0", "item 1", "item 2"]
assert story(errbridge.ExecutionError, "errbridge.system_error", "errno").fields["number"] == 2
assert story(errbridge.ValidationError, "errbridge.validation", "captured").message == "too far"
assert story(errbridge.DTypeError, "errbridge.dtype", "mapped").message == "too far"
assert story(ValueError, "errbridge.validation", "thrown").context == ["while throwing"]
assert story(RuntimeError, "errbridge.execution", "traits").message == "the engine broke"

error = story(KeyError, "client.no_column", "column")
assert error.fields == {"name": "age"} and not isinstance(error, RuntimeError)
assert story(IndexError, "errbridge.validation", "standard").message == "past the end"
story(IndexError, "errbridge.validation", "captured")
story(FileNotFoundError, "errbridge.system_error", "errno")
for carried in (
    errbridge.Error.from_dict(json.loads(client.json("column"))),
    errbridge.diagnose(RuntimeError(client.ticket("column"))),
):
    assert (type(carried), carried.fields) == (type(error), error.fields)

assert story(ValueError, "client.no_row", "sink").fields["index"] == 10
error = failure(
    ValueError, "client.no_row", errbridge.faults.check, client.sink(), client_errors, ["rows"]
)
assert error.fields == {"table": "rows", "index": 10}

error = failure(TypeError, "errbridge.argument_type", client.fast, 10, "3")
assert (error.fields["parameter"], error.fields["actual"]) == ("tile", "str")

grid = client.Grid(3)
for attempt in (client.Grid, client.Grid.create, lambda tile: setattr(grid, "tile", tile)):
    failure(client_errors.TilingError, "client.uneven", attempt, 5)
failure(client_errors.TilingError, "client.uneven", getattr, grid, "tenths")

values, others = array.array("f", [1, 2]), array.array("f", [0, 0])
client.dispatch(values)
client.copy(others, values)
assert list(others) == [2, 4]
error = failure(
    errbridge.DTypeError, "errbridge.input_dtype", client.dispatch, array.array("d", [1])
)
assert error.fields == {"tensor": "x", "expected": "float32", "actual": "float64"}

assert client.call(lambda n: n * 3) == 6
error = failure(ZeroDivisionError, None, client.call, lambda n: n / 0)
assert error.__notes__ == ["while calling back"]
assert failure(KeyError, None, client.from_c, {}.popitem).__notes__ == ["from C"]
weights = client.site()
assert weights == "weights:weights = client.site()"

stored = Path(__file__).with_name("stored.pickle")
if sys.argv[2:] == ["--store"]:
    error = story(errbridge.LoweringError, "errbridge.lowering", "whole")
    error.native_frames[:] = [errbridge.NativeFrame("library.cpp", 35, "whole_story")]
    for other in (error.__cause__, *error.reasons, *error.related):
        other.native_frames.clear()
    error.__cause__.__cause__ = KeyError("missing")
    error = errbridge.Error.from_dict(error.to_dict())  # The root cause is now only text.
    parts = (error.__cause__.__cause__, error.labels[0], error.native_frames[0])
    stored.write_bytes(pickle.dumps((error, json.dumps(error.to_dict()), parts)))
error, data, (root, label, frame) = pickle.loads(stored.read_bytes())
assert {key: error.to_dict()[key] for key in json.loads(data)} == json.loads(data)
assert (str(root), label, frame) == ("KeyError: 'missing'", error.labels[0], error.native_frames[0])
print("all held")
