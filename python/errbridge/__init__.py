"""Typed, named and documented exceptions from C++ statuses.

Importing this package loads a few small modules and nothing compiled. The rest loads on first use.
"""

from __future__ import annotations

import sys

from errbridge._error import Error
from errbridge._exceptions import (
    DeviceCapabilityError,
    DevicePlacementError,
    DispatchError,
    DTypeError,
    ExecutionError,
    InternalError,
    LayoutError,
    LoweringError,
    NativeCrashError,
    OutOfMemoryError,
    SchedulingError,
    ShapeError,
    ShardingError,
    ValidationError,
    WorkerTimeoutError,
)
from errbridge._record import Label, NativeFrame
from errbridge._report import report

__version__ = "0.1.0"

__all__ = [
    "DTypeError",
    "DeviceCapabilityError",
    "DevicePlacementError",
    "DispatchError",
    "Error",
    "ExecutionError",
    "InternalError",
    "Isolate",
    "Label",
    "LayoutError",
    "LoweringError",
    "NativeCrashError",
    "NativeFrame",
    "OutOfMemoryError",
    "SchedulingError",
    "ShapeError",
    "ShardingError",
    "ValidationError",
    "WorkerTimeoutError",
    "get_cmake_dir",
    "get_include",
    "isolated",
    "json_schema",
    "report",
]

_LAZY_NAMES = {
    "Isolate": "_process.isolate",
    "isolated": "_process.isolate",
    "get_cmake_dir": "_install",
    "get_include": "_install",
    "json_schema": "_schema",
}
_SUBMODULES = ("distributed", "errors", "fusion", "naming", "tensor", "testing")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from errbridge._install import get_cmake_dir, get_include
    from errbridge._process.isolate import Isolate, isolated
    from errbridge._schema import json_schema
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_NAMES and name not in _SUBMODULES:
            raise AttributeError(f"module 'errbridge' has no attribute {name!r}")
        path = f"errbridge.{_LAZY_NAMES.get(name, name)}"
        __import__(path)
        return getattr(sys.modules[path], name) if name in _LAZY_NAMES else sys.modules[path]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
