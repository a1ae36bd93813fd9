"""These pass whether errbridge is installed or not."""

import pickle

import bookings
import pytest


def test_bookings_may_touch():
    assert bookings.check((9, 10), (10, 12)) is None


def test_an_empty_booking_is_a_value_error():
    with pytest.raises(ValueError, match=r"^Booking 1 must end after it starts\.$") as caught:
        bookings.check((9, 10), (11, 11))
    assert not isinstance(caught.value, RuntimeError)
    assert (caught.value.code, caught.value.fields) == ("bookings.ends_too_early", {"index": 1})


def test_an_overlap_carries_the_booking():
    late = [10, 12]
    with pytest.raises(bookings.Overlap) as caught:
        bookings.check((9, 11), late)
    assert caught.value.booking is late
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.booking, error.args, str(error)) == (late, (late,), "[10, 12]")
        assert error.code == "bookings.overlap"
        assert error.fields == {"index": 1, "start": 10, "free": 11}
