import histogram
import pytest

import errbridge
from errbridge.testing import raises


def test_values_are_counted():
    assert histogram.count([0, 2, 2], 3) == [1, 0, 2]


def test_a_histogram_needs_bins():
    with pytest.raises(ValueError, match=r"^Need at least 1 bin, not 0$") as caught:
        histogram.count([], 0)
    assert (caught.value.code, caught.value.fields) == ("histogram.no_bins", {"bins": 0})


def test_help_stays_out_of_the_text():
    with raises("histogram.no_such_bin", value=3, last=2) as caught:
        histogram.count([3], 3)
    assert isinstance(caught.error, IndexError)
    assert caught.error.args == ("Bin 3 does not exist",)
    assert "help: pass values from 0 to 2" in errbridge.report(caught.error)
