import pytest

from support import native


@pytest.fixture(scope="session", params=["cases_pybind11", "cases_nanobind"])
def ext(request):
    """The same C++ cases, under each binding library."""
    return native.module(request.param)


@pytest.fixture(scope="session")
def tiles():
    native.module("cases_pybind11")
    import tiles_errors

    return tiles_errors
