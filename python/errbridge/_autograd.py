"""Tells PyTorch's autograd of a write that it did not see.

Built extensions call `count_write`, from errbridge/tensor/python/autograd.h, so its name stays.
"""

import functools
import sys
from typing import Any

from errbridge import errors


@functools.cache
def _overwrite() -> Any:
    torch = sys.modules["torch"]

    class Overwritten(torch.autograd.Function):  # type: ignore[misc, name-defined]
        @staticmethod
        def forward(context: Any, tensor: Any) -> Any:
            context.mark_dirty(tensor)
            context.shape = tuple(tensor.shape)
            return tensor

        @staticmethod
        def backward(context: Any, *gradients: Any) -> Any:
            raise errors.gradient_through_write(context.shape)

    return Overwritten.apply


def count_write(tensor: Any) -> None:
    """Makes `backward` refuse any gradient that the write to `tensor` has made wrong.

    Those are the gradients that need its old values, and those that pass through its new ones to
    the operations that made the old.
    """
    torch = sys.modules["torch"]

    whole = tensor if tensor._base is None else tensor._base
    if whole.grad_fn is not None and torch.is_grad_enabled():
        _overwrite()(whole)
    else:
        torch.autograd.graph.increment_version(tensor)
