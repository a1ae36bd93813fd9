"""The instructions of a code object, read once."""

import bisect
import dis
import functools
import sys
from collections.abc import Callable
from types import CodeType
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_PRECALL = dis.opmap.get("PRECALL")

#: The instructions that push their `argval`. From Python 3.15, `None`, `True`, `False`, `""` and
#: -1 are common constants. Before that, the `argval` of one is only its number.
CONSTANT_LOADS = {"LOAD_CONST", "LOAD_SMALL_INT"}
if sys.version_info >= (3, 15):
    CONSTANT_LOADS.add("LOAD_COMMON_CONSTANT")


class Listing(NamedTuple):
    instructions: list[dis.Instruction]
    offsets: list[int]

    def running(self, offset: int) -> int:
        """The instruction that is running when a frame's `f_lasti` is `offset`."""
        index = max(bisect.bisect_right(self.offsets, offset) - 1, 0)
        # Python 3.11 may make the call from the instruction that should only prepare it.
        return index + (self.instructions[index].opcode == _PRECALL)


class _Same:
    """A code object as a key. Its own hash takes time in proportion to its size."""

    def __init__(self, code: CodeType) -> None:
        self.code = code

    def __hash__(self) -> int:
        return id(self.code)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.code is self.code


def cached_by_code(function: Callable[[CodeType], T]) -> Callable[[CodeType], T]:
    """Keeps a function's results for the code objects that it was last given."""
    cached = functools.lru_cache(maxsize=128)(lambda key: function(key.code))
    return lambda code: cached(_Same(code))


@cached_by_code
def listing(code: CodeType) -> Listing:
    instructions = list(dis.get_instructions(code))
    return Listing(instructions, [instruction.offset for instruction in instructions])
