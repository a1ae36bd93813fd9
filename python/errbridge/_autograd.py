"""Tells PyTorch's autograd of a write that it did not see.

Built extensions call `count_write` and `count_possible_write`, from
errbridge/tensor/python/autograd.h, so those names stay.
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
            context.errbridge_permit = None
            return tensor

        @staticmethod
        def backward(context: Any, gradient: Any) -> Any:
            permit = context.errbridge_permit
            if permit is None or not permit.was_used_by_pytorch():
                raise errors.gradient_through_write(context.shape)
            return gradient

        @staticmethod
        def jvp(context: Any, tangent: Any) -> Any:
            raise errors.gradient_through_write(context.shape)

    return Overwritten.apply


class _Permit:
    """A write that a check has allowed. It was a kernel's, unless PyTorch has counted one since."""

    def __init__(self, tensor: Any) -> None:
        self._counter = tensor.detach()
        self._counter.data = tensor.new_empty(0)  # It shares the version, and holds no memory.
        self._version: int = tensor._version

    def was_used_by_pytorch(self) -> bool:
        return bool(self._counter._version != self._version)


def _whole(tensor: Any) -> Any:
    return tensor if tensor._base is None else tensor._base


def _is_traced(tensor: Any) -> bool:
    """Whether a node of ours would end up in a traced program, or break a transformation."""
    torch = sys.modules["torch"]
    make_fx = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return bool(
        torch.jit.is_tracing()
        or (make_fx is not None and make_fx.get_proxy_mode() is not None)
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    )


def count_write(tensor: Any) -> Any:
    """Makes `backward` refuse any gradient that the write to `tensor` has made wrong.

    Those are the gradients that need its old values, and those that pass through its new ones to
    the operations that made the old. Returns the node that refuses the latter, if there are any.
    """
    torch = sys.modules["torch"]

    whole = _whole(tensor)
    if whole.grad_fn is not None and torch.is_grad_enabled():
        return _overwrite()(whole).grad_fn
    torch.autograd.graph.increment_version(tensor)
    return None


def count_possible_write(tensor: Any) -> None:
    """As `count_write`, but the gradient passes if PyTorch itself goes on to write the tensor."""
    if _is_traced(tensor):
        sys.modules["torch"].autograd.graph.increment_version(tensor)
    elif (node := count_write(tensor)) is not None:
        node.errbridge_permit = _Permit(_whole(tensor))


def settle_write(value: Any) -> None:
    """Ends the time in which a write by PyTorch is taken for the one that a check allowed."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor) and value.requires_grad:
        node = _whole(value).grad_fn
        permit = getattr(node, "errbridge_permit", None)
        if permit is not None and not permit.was_used_by_pytorch():
            node.errbridge_permit = None
