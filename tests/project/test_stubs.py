import ast
import importlib.metadata
from pathlib import Path

import errbridge
from errbridge import _core


def declared(body):
    names = (
        getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_")
        for node in body
    )
    return {name for name in names if not name.startswith("_")}


def public(value):
    return {name for name in vars(value) if not name.startswith("_")}


def test_the_stub_lists_exactly_what_the_compiled_module_has():
    package = Path(errbridge.__file__).parent
    stub = ast.parse((package / "_core.pyi").read_text())
    assert (package / "py.typed").exists()
    assert declared(stub.body) == public(_core)
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            assert declared(node.body) == public(getattr(_core, node.name))


def test_the_version_is_the_distributions():
    assert errbridge.__version__ == importlib.metadata.version("errbridge")
