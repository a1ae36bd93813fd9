import pytest

from support import native


@pytest.fixture(scope="module", params=["views_ext", "views_nanobind"])
def views(request):
    return native.module(request.param)
