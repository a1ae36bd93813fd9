import importlib

import pytest

from support import native


@pytest.fixture(scope="session")
def sinks():
    return native.module("sinks")


@pytest.fixture(scope="session")
def embed(sinks):
    """The generated module of the catalog in this folder."""
    return importlib.import_module("embed_errors")
