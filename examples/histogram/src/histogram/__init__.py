"""Counts values. `histogram.errors` is generated from the catalog during the build."""

from histogram import errors
from histogram._core import count

__all__ = ["count", "errors"]
