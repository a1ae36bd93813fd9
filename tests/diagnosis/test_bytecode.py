"""The expression that is rebuilt from instructions is the one that the source has."""

import ast
import dis
import inspect
import tarfile
import types

from errbridge._diagnosis import bytecode


def codes(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)


def spelt(node):
    """A variable with its attributes, or None for anything else."""
    if node.kind == "attribute" and (owner := spelt(node.parts[0])):
        return f"{owner}.{node.value}"
    return node.value if node.kind in ("variable", "global") else None


def written(node):
    if isinstance(node, ast.Attribute) and (owner := written(node.value)):
        return f"{owner}.{node.attr}"
    return written(node.target) if isinstance(node, ast.NamedExpr) else getattr(node, "id", None)


def operands(node):
    match node:
        case ast.Call(args=args, keywords=keywords):
            is_packed = any(isinstance(each, ast.Starred) for each in args)
            if not is_packed and all(keyword.arg for keyword in keywords):
                return [node.func, *args, *(keyword.value for keyword in keywords)]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Subscript(ctx=ast.Load()):
            return [node.value, node.slice]
    return None


def test_every_call_of_a_standard_module():
    # Python renames what starts with two underscores.
    source = inspect.getsource(tarfile).replace(".__", "._m_")
    by_place = {
        (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset): found
        for node in ast.walk(ast.parse(source))
        if (found := operands(node))
    }
    named = lost = 0
    for code in codes(compile(source, "tarfile", "exec")):
        for instruction in dis.get_instructions(code):
            expected = by_place.get(tuple(instruction.positions))
            if expected is None or not instruction.opname.startswith(("CALL", "BINARY_")):
                continue
            parts = bytecode.expression(code, instruction.offset).parts
            if len(parts) != len(expected):  # A `with` block's exit has the place of its call.
                continue
            for part, node in zip(parts, expected, strict=True):
                name = spelt(part.parts[0] if part.kind == "keyword" else part)
                if name is not None and not isinstance(node, ast.IfExp | ast.BoolOp):
                    assert name == written(node), (code.co_name, instruction.positions)
                named += name is not None
                lost += name is None and written(node) is not None
    assert named > 1000
    assert lost < named / 50
