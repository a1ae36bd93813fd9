"""Errors that every rank of a `torch.distributed` job sees."""

from errbridge.distributed._all_ranks import all_ranks
from errbridge.distributed._shards import check_shards

__all__ = ["all_ranks", "check_shards"]
