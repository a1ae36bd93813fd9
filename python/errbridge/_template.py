"""Templates: text with `{field}` placeholders, and `{{` and `}}` for braces."""

import re
from collections.abc import Callable

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


def placeholders(template: str) -> list[str]:
    return [piece[1] for piece in _PIECE.finditer(template) if piece[1] is not None]


def stray_brace(template: str) -> str | None:
    return next((piece[0] for piece in _PIECE.finditer(template) if len(piece[0]) == 1), None)


def fill(template: str, value: Callable[[str], str]) -> str:
    return _PIECE.sub(lambda p: p[0][0] if p[1] is None else value(p[1]), template)
