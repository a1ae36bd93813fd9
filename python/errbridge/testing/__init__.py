"""Assertions for the tests of code that raises errbridge errors. They need no test framework."""

from errbridge.testing._raises import raises

__all__ = ["raises"]
