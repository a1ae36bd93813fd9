import pooling
import pytest
import torch

from errbridge.testing import raises


def test_the_mean_of_each_window():
    assert pooling.mean(torch.arange(4.0).view(1, 4), 2).tolist() == [[0.5, 2.5]]


@pytest.mark.parametrize("compiled", [False, True])
def test_a_window_has_to_divide_the_width(compiled):
    mean = torch.compile(pooling.mean, backend="aot_eager") if compiled else pooling.mean
    with raises("pooling.uneven_window", tensor="x", width=10, window=3) as caught:
        mean(torch.ones(2, 10), 3)
    assert isinstance(caught.error, pooling.WindowError)


def test_the_signature_names_the_argument():
    with raises("errbridge.input_dtype", tensor="x", expected="float32", actual="float64"):
        pooling.mean(torch.ones(2, 10, dtype=torch.float64), 5)
