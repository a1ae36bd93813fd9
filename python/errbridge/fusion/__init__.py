"""A small tensor compiler with nvFuser's vocabulary, whose every refusal is in the user's terms."""

from errbridge._install import require

require(__name__)

# ruff: noqa: E402
from errbridge.fusion._definition import FusionDefinition
from errbridge.fusion._kernels import Kernel, Schedule
from errbridge.fusion._ops import Ops
from errbridge.fusion._values import Scalar, Tensor, Vector
from errbridge.tensor import DataType, Mesh, Target, TensorInfo

__all__ = [
    "DataType",
    "FusionDefinition",
    "Kernel",
    "Mesh",
    "Ops",
    "Scalar",
    "Schedule",
    "Target",
    "Tensor",
    "TensorInfo",
    "Vector",
]
del require
