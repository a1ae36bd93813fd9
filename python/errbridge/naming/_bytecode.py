"""Follows a call's result through the instructions after it, to the name that receives it."""

import bisect
import dis
import functools
from types import CodeType
from typing import NamedTuple

#: What `target` gives for a result that its function returns.
RETURNED = "<returned>"

_CACHE, _CALL, _RETURN = (dis.opmap[name] for name in ("CACHE", "CALL", "RETURN_VALUE"))
_PRECALL = dis.opmap.get("PRECALL")
_STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")
_NEUTRAL = ("EXTENDED_ARG", "NOP", "NOT_TAKEN", "KW_NAMES")
_LONGEST_STATEMENT = 2000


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


@functools.lru_cache(maxsize=32)
def _listing(key: _Same) -> Listing:
    instructions = list(dis.get_instructions(key.code))
    return Listing(instructions, [instruction.offset for instruction in instructions])


def listing(code: CodeType) -> Listing:
    return _listing(_Same(code))


def is_returned(code: CodeType, offset: int) -> bool:
    """Whether the running call's result is returned at once. It disassembles nothing."""
    if code.co_name == "<lambda>":  # Its caller is often `map`, and not the frame below.
        return False
    raw = code.co_code
    skipped = (_CACHE, _CALL) if raw[offset] == _PRECALL else (_CACHE,)
    offset += 2
    while offset < len(raw) and raw[offset] in skipped:
        offset += 2
    return offset < len(raw) and raw[offset] == _RETURN


def _steps(instruction: dis.Instruction) -> list[tuple[str, object]]:
    """Python 3.13 joins some pairs of instructions into one."""
    name, value = instruction.opname, instruction.argval
    if name == "STORE_FAST_STORE_FAST":
        return [("STORE_FAST", value[0]), ("STORE_FAST", value[1])]
    if name == "STORE_FAST_LOAD_FAST":
        return [("STORE_FAST", value[0]), ("LOAD_FAST", value[1])]
    return [(name, value)]


def target(code: CodeType, offset: int, index: int | None) -> str | None:
    """Keeps count of how many values lie on the stack above the result, until one is stored."""
    found = listing(code)
    at = found.running(offset)
    path = [] if index is None else [index]  # Where the result is within the value followed.
    above = 0
    for _ in range(_LONGEST_STATEMENT):
        if (at := at + 1) >= len(found.instructions):
            break
        instruction = found.instructions[at]
        for name, value in _steps(instruction):
            size = value if isinstance(value, int) else 0
            if (name in _STORES and above == 0) or (name == "STORE_ATTR" and above == 1):
                if not str(value).isidentifier():  # pytest's rewritten asserts have such names.
                    return None
                whole = index is not None and path == [index]
                return f"{value}[{index}]" if whole else None if path else str(value)
            if name == "RETURN_VALUE":
                return RETURNED if above == 0 and len(path) == (index is not None) else None
            if name in _NEUTRAL or (name == "COPY" and above == 0 and size == 1):
                continue
            if name == "JUMP_FORWARD":
                at = found.running(size) - 1
            elif name == "SWAP":
                above = {0: size - 1, size - 1: 0}.get(above, above)
            elif name == "BUILD_TUPLE" and above < size:
                path, above = [*path, size - 1 - above], 0
            elif name == "UNPACK_SEQUENCE" and above == 0 and path:
                above = path.pop()
            elif (change := _change(name, instruction, above)) is not None:
                above += change
            else:
                return None
    return None


def _change(name: str, instruction: dis.Instruction, above: int) -> int | None:
    """An instruction's effect on the stack, or None if it may take the result off."""
    if instruction.opcode in dis.hasjrel or name.startswith(("RETURN", "RAISE", "YIELD")):
        return None
    if name != instruction.opname:
        return -1 if name == "STORE_FAST" else 1
    argument = instruction.arg if instruction.opcode >= dis.HAVE_ARGUMENT else None
    change = dis.stack_effect(instruction.opcode, argument)
    if name in ("LOAD_ATTR", "LOAD_METHOD", "UNPACK_SEQUENCE", "UNPACK_EX"):
        return change if above > 0 else None
    if name.startswith(("LOAD_", "PUSH_NULL")):
        return change
    leaves_a_value = not name.startswith(("STORE_", "POP_"))
    return change if above + change >= leaves_a_value else None
