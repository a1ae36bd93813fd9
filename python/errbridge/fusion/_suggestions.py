"""What to write in place of an operation or a dtype that does not exist."""

import difflib
import re
from collections.abc import Sequence

from errbridge import Error, _core, errors
from errbridge.tensor import DataType

# What NumPy and PyTorch call our operations, each of which does the job with the right arguments.
_OTHER_NAMES = {
    "add": "plus",
    "broadcast": "unsqueeze expand_dims",
    "cast": "to astype type convert",
    "cat": "concat concatenate",
    "clamp": "clip",
    "expand": "broadcast_to expand_as",
    "full": "zeros ones fill zeros_like ones_like full_like",
    "index_select": "take embedding",
    "iota": "arange range",
    "matmul": "mm bmm dot",
    "max": "amax",
    "min": "amin",
    "mul": "multiply",
    "neg": "negative",
    "permute": "transpose t swapaxes moveaxis movedim",
    "pow": "power",
    "reshape": "view flatten unflatten ravel",
    "set": "clone copy contiguous identity",
    "slice": "narrow split chunk",
    "sub": "subtract",
    "truediv": "divide true_divide",
    "floor_div": "floor_divide",
    "where": "masked_fill",
}
_OURS = {other: ours for ours, others in _OTHER_NAMES.items() for other in others.split()}

# Operations of other libraries, which only look like slips for ours.
_UNRELATED = {"celu", "elu", "erfcx", "glu", "prelu", "relu6", "rrelu", "selu", "sinc", "sort"}

_RECIPES = {
    "softmax": "compute `e = fd.ops.exp(x - fd.ops.max(x, dims, keepdim=True))`, "
    "and then `e / fd.ops.sum(e, dims, keepdim=True)`",
    "log_softmax": "compute `s = x - fd.ops.max(x, dims, keepdim=True)`, "
    "and then `s - fd.ops.log(fd.ops.sum(fd.ops.exp(s), dims, keepdim=True))`",
    "std": "compute `fd.ops.sqrt(fd.ops.var(x, dims))`",
}

DTYPES = frozenset(dtype.value for dtype in DataType)
_FAMILIES = {"bf": "bfloat", "f": "float", "fp": "float", "i": "int", "u": "uint", "c": "complex"}


def unknown_dtype(name: str) -> Error:
    """The error, with the dtypes that `name` may be short for or a slip for."""
    wanted = re.sub(r"^[a-z]+(?=\d)", lambda short: _FAMILIES.get(short[0], short[0]), name.lower())
    known = sorted(DTYPES - {"null"})
    nearest = [dtype for dtype in known if re.fullmatch(rf"{re.escape(wanted)}(_.*|\d+)?", dtype)]
    cutoff = 0.65 if wanted.isalpha() else 0.7  # A name with no width has less to match.
    nearest = nearest or difflib.get_close_matches(wanted[:64], known, cutoff=cutoff)
    error = errors.unknown_dtype(name, nearest)
    return error.with_help(f"write {' or '.join(nearest)}" if nearest else "")


def unknown_operation(operation: str, known: Sequence[str]) -> Error:
    """The error, with a suggestion only where there is a good one."""
    wanted = operation.lower().strip("_")
    if wanted in _RECIPES:
        return errors.unknown_operation(operation, []).with_help(_RECIPES[wanted])
    if ours := (wanted if wanted in known else _OURS.get(wanted)):
        return errors.unknown_operation(operation, [ours]).with_help(f"use `fd.ops.{ours}`")
    if wanted in _UNRELATED:
        return errors.unknown_operation(operation, []).with_help("")
    # A slip changes a letter or two. `argmax` is no slip for `max`.
    candidates = [name for name in known if abs(len(name) - len(wanted)) <= 1]
    nearest = difflib.get_close_matches(wanted, _core.nearest(wanted, candidates, 3), cutoff=0.7)
    error = errors.unknown_operation(operation, nearest)
    choices = " or ".join(f"`fd.ops.{name}`" for name in nearest)
    return error.with_help(f"check the spelling against {choices}" if nearest else "")
