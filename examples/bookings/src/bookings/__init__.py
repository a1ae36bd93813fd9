"""Checks a room's bookings. `bookings.errors` is generated from the catalog during the build."""

from bookings import errors
from bookings._core import check
from bookings.exceptions import Overlap

__all__ = ["Overlap", "check", "errors"]
