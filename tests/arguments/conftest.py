import pytest

from support import native


@pytest.fixture(scope="session", params=["arguments_pybind11", "arguments_nanobind"])
def ext(request):
    """The same functions, under each binding library."""
    return native.module(request.param)


@pytest.fixture(scope="session")
def refused():
    """Checks that `call()` is refused with this code and these fields, and gives the error."""

    def check(call, code, /, **fields):
        with pytest.raises(
            TypeError, match=r"^\w+\(\): incompatible (function|constructor) arguments: "
        ) as caught:
            call()
        error = caught.value
        assert not isinstance(error, RuntimeError | ValueError)
        assert error.code == f"errbridge.{code}"
        assert {name: error.fields.get(name) for name in fields} == fields
        assert len(str(error)) < 1000
        return error

    return check
