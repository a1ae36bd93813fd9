"""A PyTorch operator. `pooling.errors` is generated from the catalog during the build."""

from importlib.resources import files

import torch

from pooling.errors import WindowError

__all__ = ["WindowError", "mean"]

torch.ops.load_library(str(files("pooling") / "liboperators.so"))
mean = torch.ops.pooling.mean


@torch.library.register_fake("pooling::mean")
def _mean_while_tracing(x: torch.Tensor, window: int) -> torch.Tensor:
    return x.new_empty(x.shape[0], x.shape[-1] // max(window, 1))
