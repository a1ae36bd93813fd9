"""Counts values. `histogram.errors` is generated from the catalog during the build."""

from histogram._core import count

__all__ = ["count"]
