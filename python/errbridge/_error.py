"""The base class of every error."""

from __future__ import annotations

from errbridge._kinds import KINDS
from errbridge._record import Label, NativeFrame, Record, safe_str
from errbridge._text import escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Self

    from errbridge._native import NativeState

_ARGS: Any = vars(BaseException)["args"]


class Error(RuntimeError):
    """The base of every errbridge error. `str(e)` is the whole report.

    Like any exception it can be built from one string, which is then all that it prints.
    """

    __module__ = "errbridge"

    # A C++ status until something reads more than its message. It is the only state, and has no
    # class default: Ray's wrapper class skips `__init__`, and forwards only what is missing.
    _state: Record | NativeState

    def __init__(self, *args: object, message: object = None) -> None:
        # PyTorch's DataLoader passes the text by keyword to a class that has a `message`.
        super().__init__(*args if message is None else (message, *args))
        self._state = self._from_args()

    def _from_args(self) -> Record:
        args = _ARGS.__get__(self)
        text = safe_str(args[0] if len(args) == 1 else args) if args else ""
        return Record(KINDS[built_in_class(self)][1], text)

    @property
    def _record(self) -> Record:
        try:
            state = self._state
        except AttributeError:  # A subclass did not call `__init__`.
            state = self._state = self._from_args()
        if not isinstance(state, Record):
            from errbridge._native import read

            state = self._state = read(state)
        return state

    @property
    def code(self) -> str:
        """The namespace and name, such as `errbridge.input_dtype`."""
        return (getattr(self, "_state", None) or self._record).code

    @property
    def message(self) -> str:
        """The headline."""
        try:
            text = self._state.message
        except AttributeError:
            text = self._record.message
        return text if text.isprintable() else escape(text)

    @property
    def help(self) -> str:
        """The fix, or an empty string."""
        return escape(self._record.help)

    @property
    def fields(self) -> dict[str, Any]:
        """The facts, as JSON values."""
        return self._record.fields

    @property
    def tensors(self) -> list[str]:
        """The user's names for the tensors involved."""
        return self._record.tensors

    @property
    def labels(self) -> list[Label]:
        """Places in the user's source."""
        return self._record.labels

    @property
    def context(self) -> list[str]:
        """What each layer was doing, innermost first."""
        return self._record.context

    @property
    def native_frames(self) -> list[NativeFrame]:
        """The C++ origin, and then each place that passed the error on."""
        return self._record.native_frames

    @property
    def related(self) -> list[Error]:
        """The other independent errors that the same pass found."""
        return self._record.related

    @property
    def reasons(self) -> list[Error]:
        """Why each alternative was rejected."""
        return self._record.reasons

    @property
    def fatal(self) -> bool:
        """Whether the process has to be restarted."""
        return self._record.fatal

    @property
    def docs_url(self) -> str:
        """The page of this code, if its catalog has a `docs_url`."""
        return self._record.docs_url

    def _editable(self) -> Record:
        record = self._record
        _ARGS.__set__(self, ())  # The string that it was built from is no longer all of it.
        return record

    def with_context(self, text: str) -> Self:
        """Adds what this layer was doing. Each `with_` method changes the error and returns it."""
        _expect(text, str)
        self._editable().context.append(escape(text))
        return self

    def with_help(self, text: str) -> Self:
        """Replaces the fix."""
        _expect(text, str)
        self._editable().help = text
        return self

    def with_label(self, label: Label) -> Self:
        """Points at a place in the user's source."""
        _expect(label, Label)
        self._editable().labels.append(label)
        return self

    def with_reason(self, reason: Error) -> Self:
        """Adds why one alternative was rejected."""
        _expect(reason, Error)
        record = self._editable()
        record.reasons.append(reason)
        record.fatal |= reason.fatal
        return self

    def with_related(self, other: Error) -> Self:
        """Adds an independent error, and moves that error's related ones into the same list."""
        _expect(other, Error)
        if other is not self:
            record = self._editable()
            record.related += [e for e in (other, *other.related) if e is not self]
            record.fatal |= other.fatal
            other.related.clear()
        return self

    def group(self) -> ExceptionGroup[Error]:
        """This error and its related ones, for `except*`."""
        errors = [self, *self.related]
        return ExceptionGroup(f"{len(errors)} error{'s' * (len(errors) > 1)}", errors)

    def to_dict(self) -> dict[str, Any]:
        """The whole error as JSON values. `errbridge.json_schema()` describes them."""
        from errbridge._to_dict import Writer

        return Writer().write(self)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> Error:
        """Rebuilds an error as the nearest class that this process has. It imports nothing."""
        from errbridge._from_dict import Reader

        return Reader().read(data)

    @property
    def args(self) -> tuple[Any, ...]:
        """The report, or whatever was assigned in its place."""
        return _ARGS.__get__(self) or ((text,) if (text := self._report()) else ())

    @args.setter
    def args(self, values: Iterable[object]) -> None:
        _ARGS.__set__(self, values)

    def _report(self) -> str:
        return _report.render(self) if self._record.message or self._record.help else ""

    def __str__(self) -> str:
        return BaseException.__str__(self) if _ARGS.__get__(self) else self._report()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.message!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        from errbridge import _pickle, _v1

        return _v1.unpickle, (_pickle.Writer().write(self),)


def built_in_class(error: Error) -> str:
    """The name of the nearest one that the error is an instance of."""
    for cls in type(error).__mro__:
        if cls.__module__ == "errbridge" and cls.__name__ in KINDS:
            return cls.__name__
    return "Error"


def given_args(error: Error) -> tuple[object, ...]:
    """The arguments that stand in place of the error's report, if any."""
    args: tuple[object, ...] = _ARGS.__get__(error)
    return args


def from_state(cls: type[Error], state: Record | NativeState) -> Error:
    """Builds an error without calling `__init__`, whose signature a subclass may have changed."""
    error = RuntimeError.__new__(cls)
    error._state = state
    return error


def _expect(value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise TypeError(f"expected {expected.__name__}, got {type(value).__name__}")


# Imported now, since an error may be printed when imports no longer work, as at shutdown.
from errbridge import _report  # noqa: E402
