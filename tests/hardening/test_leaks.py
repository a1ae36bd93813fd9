"""A million errors by each route leave nothing behind."""

import json

import pytest

from support import native

SCRIPT = """
import gc, json, os, pickle, sys
import errbridge, cases_pybind11 as pybind, cases_nanobind as nano, tiles_errors

def refuse(_):
    raise ValueError
def unpickled():
    raise pickle.loads(pickle.dumps(kept))
kept = tiles_errors.uneven("image", 10, 3)

def run(count):
    for index in range(count):
        try:
            {call}
        except (errbridge.Error, ValueError) as error:
            if index % 20 == 0:
                str(error)
        else:
            raise AssertionError

def measure():
    gc.collect()
    resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
    watched = (tiles_errors.TilingError, refuse, kept)
    return resident, len(gc.get_objects()), *map(sys.getrefcount, watched)

gc.disable()
run(2000)
before = measure()
run({count})
print(json.dumps([after - first for first, after in zip(before, measure())]))
"""
CALLS = {
    "def": "pybind.plain(10, 3)",
    "eb::def": "pybind.fast(10, 3)",
    "nanobind": "nano.fast(10, 3)",
    "callback": "pybind.call(refuse)",
    "pickle": "unpickled()",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("count", [10_000, pytest.param(1_000_000, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("route", CALLS)
def test_nothing_is_left(route, count):
    native.build("cases_pybind11")
    native.build("cases_nanobind")
    done = native.run_python(SCRIPT.format(call=CALLS[route], count=count), timeout=1800)
    assert done.returncode == 0, done.stderr
    grown, objects, *references = json.loads(done.stdout)
    print(f"{route}: {grown} bytes")
    assert grown < 1 << 20
    assert objects < 10
    assert references == [0, 0, 0]
