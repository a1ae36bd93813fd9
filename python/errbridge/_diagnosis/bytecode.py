"""Rebuilds the expression that a frame was evaluating, from its instructions.

The code that ran is always at hand, whereas its source may be missing or may have changed. An
instruction that is not known here leaves an opaque value, so a new Python loses names, and gains
no wrong ones.
"""

import dis
import functools
import sys
from types import CodeType
from typing import Any, NamedTuple

from errbridge.naming._bytecode import CONSTANT_LOADS, listing

#: The instructions before a call that are read. Whatever was computed earlier is opaque.
_LONGEST_STATEMENT = 2000


class Node(NamedTuple):
    """One step of an expression.

    `variable` and `global` have a name, and `constant` a value. `attribute` and `keyword` have a
    name and one part. `item` has an owner and a key, `call` a callee and its arguments, `operator`
    a symbol and its operands, `sequence` its members, and `star` what is unpacked. `opaque`
    stands for anything else.
    """

    kind: str
    value: Any = None
    parts: tuple["Node", ...] = ()


_OPAQUE = Node("opaque")
_NULL = Node("null")  # The interpreter's filler beside a callee.
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NO_WAY_ON = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD")
_IDLE = ("NOP", "EXTENDED_ARG", "RESUME", "PRECALL", "NOT_TAKEN")
_ONLY_POPPING = ("POP_", "STORE_", "DELETE_", "JUMP_", "END_FOR")
_VARIABLE_LOADS = ("LOAD_FAST", "LOAD_NAME", "LOAD_DEREF")


def _goes_on(instruction: dis.Instruction) -> bool:
    return not instruction.opname.startswith((*_NO_WAY_ON, "JUMP_BACKWARD"))


def _names(instruction: dis.Instruction) -> tuple[str, ...]:
    """Python 3.13 joins some pairs of instructions into one, with two names."""
    names = instruction.argval
    return names if isinstance(names, tuple) else (names,)


def _effect(instruction: dis.Instruction, jump: bool = False) -> int:
    return dis.stack_effect(instruction.opcode, instruction.arg, jump=jump)


class _Stack:
    """The interpreter's stack, with expressions for values. Opaque ones lie below its bottom."""

    def __init__(self, code: CodeType, nodes: list[Node]) -> None:
        self._code = code
        self._keywords: tuple[str, ...] = ()
        self.nodes = nodes

    def pop(self, count: int) -> tuple[Node, ...]:
        taken = [self.nodes.pop() if self.nodes else _OPAQUE for _ in range(count)]
        return tuple(reversed(taken))

    def shift(self, effect: int) -> None:
        self.pop(-effect)
        self.nodes += [_OPAQUE] * effect

    def run(self, instruction: dis.Instruction) -> None:
        name = instruction.opname
        if name == "KW_NAMES":
            self._keywords = self._code.co_consts[instruction.arg or 0]
        elif name not in _IDLE:
            pushed = self._loaded(instruction) or self._operated(instruction)
            pushed = pushed or self._built(instruction)
            if not pushed:
                self.shift(_effect(instruction))
                if not name.startswith(_ONLY_POPPING):
                    self.pop(1)
                    pushed = [_OPAQUE]
            self.nodes += pushed

    def _loaded(self, instruction: dis.Instruction) -> list[Node]:
        name, value = instruction.opname, instruction.argval
        if name.startswith(_VARIABLE_LOADS):
            return [Node("variable", each) for each in _names(instruction)]
        if name in CONSTANT_LOADS:
            return [Node("constant", value)]
        match name:
            case "STORE_FAST_LOAD_FAST":
                self.pop(1)
                return [Node("variable", value[1])]
            case "PUSH_NULL":
                return [_NULL]
            case "LOAD_GLOBAL":
                pushed = [Node("global", value), _NULL][: _effect(instruction)]
                return pushed if sys.version_info >= (3, 13) else pushed[::-1]
            case "LOAD_ATTR" | "LOAD_METHOD":
                return [Node("attribute", value, self.pop(1)), _NULL][: _effect(instruction) + 1]
            case "LOAD_SUPER_ATTR":
                owner = Node("call", None, self.pop(3)[:1])
                return [Node("attribute", value, (owner,)), _NULL][: _effect(instruction) + 3]
            case "COPY":
                moved = self.pop(value)
                return [*moved, moved[0]]
            case "SWAP":
                lowest, *between, top = self.pop(value)
                return [top, *between, lowest]
        return []

    def _operated(self, instruction: dis.Instruction) -> list[Node]:
        match instruction.opname, instruction.argrepr:
            case ("BINARY_SUBSCR", _) | ("BINARY_OP", "[]"):
                return [Node("item", None, self.pop(2))]
            case "BINARY_SLICE", _:
                return [Node("item", None, (self.pop(3)[0], _OPAQUE))]
            case (("BINARY_OP" | "COMPARE_OP"), symbol):
                symbol = symbol.removeprefix("bool(").removesuffix(")")
                return [Node("operator", symbol, self.pop(2))]
            case "UNARY_NEGATIVE", _:
                return [Node("operator", "neg", self.pop(1))]
            case "UNARY_INVERT", _:
                return [Node("operator", "~", self.pop(1))]
            case (("CALL" | "CALL_KW"), _):
                if instruction.opname == "CALL_KW":
                    self._keywords = self.pop(1)[0].value or ()
                keywords, self._keywords = self._keywords, ()
                named = _keywords(keywords, self.pop(len(keywords)))
                rest = self.pop(instruction.argval + 2 - len(keywords))
                return [Node("call", None, (*_without_filler(rest), *named))]
            case "CALL_FUNCTION_EX", _:
                callee, *packed = _without_filler(self.pop(1 - _effect(instruction)))
                return [Node("call", None, (callee, *(p for n in packed for p in _spread(n))))]
        return []

    def _built(self, instruction: dis.Instruction) -> list[Node]:
        name, count = instruction.opname, instruction.arg or 0
        if name in ("BUILD_LIST", "BUILD_TUPLE"):
            parts = self.pop(count)
        elif name == "BUILD_MAP":
            pairs = self.pop(2 * count)
            parts = _keywords(tuple(key.value for key in pairs[::2]), pairs[1::2])
        elif name == "BUILD_CONST_KEY_MAP":
            keys = self.pop(1)[0].value or (None,) * count
            parts = _keywords(keys, self.pop(count))
        elif name in ("LIST_EXTEND", "DICT_MERGE", "LIST_APPEND") and count == 1:
            whole, more = self.pop(2)
            parts = (*_spread(whole), *((more,) if name == "LIST_APPEND" else _spread(more)))
        elif name == "LIST_TO_TUPLE" or instruction.argrepr == "INTRINSIC_LIST_TO_TUPLE":
            parts = _spread(*self.pop(1))
        else:
            return []
        return [Node("sequence", None, parts)]


def _without_filler(nodes: tuple[Node, ...]) -> list[Node]:
    return [node for node in nodes if node is not _NULL]


def _keywords(names: tuple[object, ...], values: tuple[Node, ...]) -> tuple[Node, ...]:
    return tuple(Node("keyword", n, (value,)) for n, value in zip(names, values, strict=True))


def _spread(node: Node) -> tuple[Node, ...]:
    return node.parts if node.kind == "sequence" else (Node("star", None, (node,)),)


def _merged(ways: list[list[Node]]) -> list[Node]:
    """The stack where branches meet. A value that depends on the branch is opaque."""
    slots = zip(*map(reversed, ways), strict=False)
    return [first if all(n is first for n in rest) else _OPAQUE for first, *rest in slots][::-1]


@functools.lru_cache(maxsize=256)
def expression(code: CodeType, offset: int) -> Node:
    """The call, operator or subscript at an offset. Anything else, such as `raise`, is opaque."""
    instructions, index = listing(code).instructions, listing(code).running(offset)
    stack, reached = _Stack(code, []), True
    arriving: dict[int, list[list[Node]]] = {}
    for instruction in instructions[max(index - _LONGEST_STATEMENT, 0) : index + 1]:
        if instruction.offset in arriving or not reached:
            stack.nodes = _merged(arriving.pop(instruction.offset, []) + [stack.nodes] * reached)
        if instruction is instructions[index]:
            break
        if instruction.opcode in _JUMPS:
            taken = _Stack(code, stack.nodes.copy())
            taken.shift(_effect(instruction, jump=True))
            arriving.setdefault(instruction.argval, []).append(taken.nodes)
        stack.run(instruction)
        reached = _goes_on(instruction)
    last = instructions[index]
    if last.opname == "STORE_SUBSCR":
        value, owner, key = stack.pop(3)
        return Node("operator", "[]=", (owner, key, value))
    if last.opname == "STORE_SLICE":
        value, owner, _, _ = stack.pop(4)
        return Node("operator", "[]=", (owner, _OPAQUE, value))
    if not last.opname.startswith(("CALL", "BINARY_", "COMPARE_OP", "UNARY_")):
        return _OPAQUE
    stack.run(last)
    return stack.pop(1)[0]


def rebound(code: CodeType, raised_at: int, now_at: int) -> frozenset[str]:
    """What a frame may have assigned since an exception, on its way to the offset `now_at`.

    A variable is listed as `x`, an attribute as `.x`, and any subscript as `[]`.
    """
    if raised_at == now_at:
        return frozenset()
    instructions, index_at = listing(code).instructions, listing(code).running
    handlers = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]

    def handlers_of(offset: int) -> list[int]:
        return [index_at(each.target) for each in handlers if each.start <= offset < each.end]

    waiting, seen = handlers_of(raised_at), {index_at(now_at)}
    names: set[str] = set()
    while waiting:
        if (index := waiting.pop()) in seen or index >= len(instructions):
            continue
        seen.add(index)
        instruction = instructions[index]
        if instruction.opname.startswith(("STORE_", "DELETE_")):
            prefix = "." * instruction.opname.endswith("ATTR")
            stored = _names(instruction)[: 1 if "LOAD" in instruction.opname else 2]
            names.update("[]" if name is None else prefix + name for name in stored)
        elif instruction.opname in ("RERAISE", "RAISE_VARARGS"):
            waiting += handlers_of(instruction.offset)
        if instruction.opcode in _JUMPS:
            waiting.append(index_at(instruction.argval))
        if _goes_on(instruction):
            waiting.append(index + 1)
    return frozenset(names)
