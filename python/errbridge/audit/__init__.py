"""Finds functions that several libraries define with different code, which linkers accept silently.

The command line, `python -m errbridge audit`, is the interface: this package exports nothing.
"""

__all__: list[str] = []
