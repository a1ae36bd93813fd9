"""What one device allows a kernel."""

from typing import NamedTuple


class Limits(NamedTuple):
    """What one launch may use. `shared_bytes` is static and dynamic together."""

    threads_per_block: int
    block: tuple[int, int, int]
    grid: tuple[int, int, int]
    warp_size: int
    shared_bytes: int
    static_shared_bytes: int
    registers_per_thread: int
    registers_per_block: int
    parameter_bytes: int
