"""Assertions for the tests of code that raises errbridge errors. They need no test framework."""

from errbridge.testing._raises import raises
from errbridge.testing._snapshot import assert_snapshot

__all__ = ["assert_snapshot", "raises"]
