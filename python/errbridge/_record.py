"""The plain data behind an error.

These are ordinary classes because importing `dataclasses` or `typing` would take longer than
importing all of errbridge.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from errbridge._error import Error

#: Causes and reasons that nest deeper than this are left out, except for the root cause.
MAX_DEPTH = 64


class _Value:
    """Compares, hashes, prints and pickles by the attributes in `__match_args__`."""

    __match_args__: tuple[str, ...] = ()

    def _values(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        values = ", ".join([f"{name}={getattr(self, name)!r}" for name in self.__match_args__])
        return f"{type(self).__name__}({values})"

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._values()


class Label(_Value):
    """A place in the user's source.

    Lines and columns count from 1, columns in characters, and `end_column` is one past the last.
    0 means unknown. `text` is the whole line, or empty if it could not be read. `note` stands under
    the line in a report, and `tensor` is the name of the tensor meant, if it has one.
    """

    __module__ = "errbridge"
    __match_args__ = ("file", "line", "column", "end_column", "text", "note", "tensor")

    def __init__(
        self,
        file: str,
        line: int,
        column: int = 0,
        end_column: int = 0,
        text: str = "",
        note: str = "",
        tensor: str | None = None,
    ) -> None:
        for string in (file, text, note, tensor or ""):
            if not isinstance(string, str):
                raise TypeError("a label's file, text, note and tensor are strings")
        for number in (line, column, end_column):
            if not isinstance(number, int):
                raise TypeError("a label's line and columns are integers")
        self.file = file
        self.line = line
        self.column = column
        self.end_column = end_column
        self.text = text
        self.note = note
        self.tensor = tensor or None


class NativeFrame(_Value):
    """A place in C++ where an error began, or through which it passed."""

    __module__ = "errbridge"
    __match_args__ = ("file", "line", "function")

    def __init__(self, file: str, line: int, function: str) -> None:
        self.file = file
        self.line = line
        self.function = function


class Record:
    """Everything that an error says."""

    def __init__(self, code: str, message: str) -> None:
        self.code = code
        self.message = message
        self.help = ""
        self.fields: dict[str, Any] = {}
        self.tensors: list[str] = []
        self.labels: list[Label] = []
        self.context: list[str] = []
        self.native_frames: list[NativeFrame] = []
        self.related: list[Error] = []
        self.reasons: list[Error] = []
        self.fatal = False
        self.docs_url = ""
        # The cause that the report mentions. Process pools overwrite `__cause__`.
        self.cause: BaseException | None = None
        # How many attached errors were cut off by a limit.
        self.omitted = 0
        # The classes that the sender knew, where this process has only one of their bases.
        self.ancestry: list[str] = []


class CauseText(Exception):
    """Stands in for an exception that could only be carried as text."""

    def __init__(self, class_name: str, message: str) -> None:
        super().__init__(class_name, message)
        self.class_name = class_name
        self.message = message

    def __str__(self) -> str:
        return f"{self.class_name}: {self.message}" if self.message else self.class_name


def class_name(cls: type) -> str:
    """The class as a traceback prints it."""
    hidden = cls.__module__ in ("builtins", "__main__")
    return cls.__qualname__ if hidden else f"{cls.__module__}.{cls.__qualname__}"


def safe_str(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"<unprintable {type(value).__name__}>"


def as_text(exception: BaseException) -> CauseText:
    if isinstance(exception, CauseText):
        return exception
    return CauseText(class_name(type(exception)), safe_str(exception))
