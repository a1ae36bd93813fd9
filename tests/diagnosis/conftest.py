import pytest

from support import native


@pytest.fixture(params=["kernels_ext", "kernels_nanobind"])
def kernels(request):
    return native.module(request.param)
