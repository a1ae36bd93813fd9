import importlib
import sys
from pathlib import Path

import pytest

from support import native


@pytest.fixture(scope="session")
def sinks():
    return native.module("sinks")


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """The C++ and Python of the catalog in this folder. A GPU's tests need no CMake for them."""
    out, catalog = tmp_path_factory.mktemp("embed"), Path(__file__).with_name("errors")
    outputs = ["--cpp-out", out, "--python-out", out]
    done = native.run([sys.executable, "-m", "errbridge", "generate", catalog, *outputs])
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture(scope="session")
def embed(generated):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(generated)
        return importlib.import_module("embed_errors")
