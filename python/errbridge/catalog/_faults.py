"""What is wrong with a catalog, and where."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from errbridge._bridge.text import count, escape


class Fault(NamedTuple):
    file: str
    line: int  # 0 when the fault is with the file as a whole
    subject: str  # the table, such as "errors.tile_does_not_divide", if there is one
    cause: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return escape(": ".join(part for part in (place, self.subject, self.cause) if part))


class CatalogError(Exception):
    """A command cannot go on. It is not an `errbridge.Error`, since those come from a catalog."""

    @classmethod
    def of(cls, faults: Iterable[Fault]) -> "CatalogError":
        """Lists every fault in the order of the files, in the form that editors can jump to."""
        lines = [str(f) for f in sorted(dict.fromkeys(faults), key=lambda f: (f.file, f.line))]
        return cls("\n".join([*lines, count(len(lines), "fault")]))


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def hint(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The end of a sentence about an unknown `word`: the nearest choice, if any is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7):
        return f"; did you mean `{by_lower_case[near[0]]}`?"
    return f"; {otherwise}" if otherwise else ""
