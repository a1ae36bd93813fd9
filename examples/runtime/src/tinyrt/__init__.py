"""A runtime that plans a buffer for its input, and refuses a host copy into a device's."""

from tinyrt._core import Method

__all__ = ["Method"]
