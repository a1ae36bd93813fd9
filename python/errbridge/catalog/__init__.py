"""Reads error catalogs, and writes code and pages from them.

The command line, `python -m errbridge`, is the interface: this package exports nothing. It needs
the standard library only, because it runs during builds.
"""

__all__: list[str] = []
