"""The checks that keep a bad array, device, launch or sharding from reaching a kernel."""

from errbridge._install import require

require(__name__)

# ruff: noqa: E402
from errbridge.tensor._dtype import DataType
from errbridge.tensor._info import TensorInfo, copy_into
from errbridge.tensor._limits import Limits
from errbridge.tensor._mesh import Mesh
from errbridge.tensor._signature import Signature
from errbridge.tensor._spec import Spec
from errbridge.tensor._target import Target, check_driver

__all__ = [
    "DataType",
    "Limits",
    "Mesh",
    "Signature",
    "Spec",
    "Target",
    "TensorInfo",
    "check_driver",
    "copy_into",
]
del require
