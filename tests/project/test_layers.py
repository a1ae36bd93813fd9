"""Each layer uses only those before it."""

import ast
import re

import pytest

from support.native import ROOT

# For each part of csrc, the longest prefix that matches: what its files may include.
BRIDGE = ["errbridge/core/", "errbridge/errbridge.h", "errbridge/breadcrumb.h"]
PUBLIC = [*BRIDGE, "errbridge/errors/", "errbridge/tensor/"]
PYTHON = ["errbridge/python", "errbridge/capture.h", "Python.h"]
BINDERS = ["pybind11/", "nanobind/", "errbridge/pybind11.h", "errbridge/nanobind.h"]
CPP = {
    "include/errbridge/": BRIDGE,
    "include/errbridge/errors": ["errbridge/entry.h", "errbridge/errors/"],
    "include/errbridge/python": [*BRIDGE, *PYTHON],
    "include/errbridge/python/pybind11": [*PYTHON, "pybind11/"],
    "include/errbridge/pybind11.h": [*PYTHON, "pybind11/"],
    "include/errbridge/nanobind.h": [*PYTHON, "nanobind/"],
    "include/errbridge/interop/": [
        *BRIDGE,
        "errbridge/errors/interop.h",
        "errbridge/interop/",
        "absl/",
    ],
    "include/errbridge/tensor": PUBLIC,
    "include/errbridge/tensor/python/": [*PUBLIC, *PYTHON],
    "include/errbridge/tensor/pybind11.h": [*PUBLIC, *BINDERS],
    "include/errbridge/tensor/nanobind.h": [*PUBLIC, *BINDERS],
    "fusion/ir/": [*PUBLIC, "ir/"],
    "fusion/validate/": [*PUBLIC, "ir/", "validate/"],
    "fusion/schedule/": [*PUBLIC, "ir/", "schedule/"],
    "fusion/lower/": [*PUBLIC, "ir/", "schedule/", "lower/"],
    "fusion/cpu/": [*PUBLIC, "ir/", "schedule/", "cpu/"],
    "fusion/": [*PUBLIC, "validate/", "schedule/", "lower/"],
    "bindings/": [""],
}


@pytest.mark.parametrize("part", ["include", "fusion"])
def test_cpp_includes(part):
    files = [path for path in (ROOT / "csrc" / part).rglob("*") if path.suffix in (".h", ".cpp")]
    assert len(files) > 20
    for path in files:
        name, text = path.relative_to(ROOT / "csrc").as_posix(), path.read_text()
        allowed = tuple(CPP[max(filter(name.startswith, CPP), key=len)])
        for included in re.findall(r'#include [<"]((?!sys/).*/.*|Python\.h)[>"]', text):
            assert included.startswith(allowed), f"{name} includes {included}"
        if part == "fusion":
            assert not re.search(
                r"\bdetail::|errbridge/core/|errbridge/tensor/python|\bthrow\b", text
            ), name


def test_python_imports():
    may_use = {
        "tensor": {"_core"},
        "fusion": {"_core", "tensor", "numpy", "ml_dtypes", "torch"},
        "distributed": {"torch"},
    }
    guarded = {"_core", "tensor", "fusion", "numpy", "ml_dtypes", "torch"}
    package = ROOT / "python/errbridge"
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [
                    f"{getattr(node, 'module', '')}.{alias.name}".strip(".") for alias in node.names
                ]
                used = {name.removeprefix("errbridge.").partition(".")[0] for name in names}
                assert used & guarded <= {layer, *may_use.get(layer, ())}, f"{path} imports {used}"
