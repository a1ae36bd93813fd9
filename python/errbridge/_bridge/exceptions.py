"""The base class of every error."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, cast

from errbridge._bridge import classes, decode, encode, native, pickling, report
from errbridge._bridge.record import ARGS, Carrier, Label, NativeFrame, Record
from errbridge._bridge.text import escape, safe_str


class BaseError(Carrier):
    """The base of every error that the bridge raises, whichever standard class it also has.

    Like any exception it can be built from one string, which is then all that it prints.
    """

    __module__ = "errbridge"

    def __init__(self, *args: object, message: object = None) -> None:
        # PyTorch's DataLoader passes the text by keyword to a class that has a `message`.
        super().__init__(*args if message is None else (message, *args))
        self._state = self._from_args()

    def _from_args(self) -> Record:
        args = ARGS.__get__(self)
        text = safe_str(args[0] if len(args) == 1 else args) if args else ""
        return Record(classes.kind_of(type(self)).code, text)

    @property
    def _record(self) -> Record:
        try:
            state = self._state
        except AttributeError:  # A subclass did not call `__init__`.
            state = self._state = self._from_args()
        if not isinstance(state, Record):
            state = self._state = native.read(state)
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
    def related(self) -> list["BaseError"]:
        """The other independent errors that the same pass found."""
        return cast("list[BaseError]", self._record.related)

    @property
    def reasons(self) -> list["BaseError"]:
        """Why each alternative was rejected."""
        return cast("list[BaseError]", self._record.reasons)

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
        ARGS.__set__(self, ())  # The string that it was built from is no longer all of it.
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

    def with_reason(self, reason: "BaseError") -> Self:
        """Adds why one alternative was rejected."""
        _expect(reason, BaseError)
        record = self._editable()
        record.reasons.append(reason)
        record.fatal |= reason.fatal
        return self

    def with_related(self, other: "BaseError") -> Self:
        """Adds an independent error, and moves that error's related ones into the same list."""
        _expect(other, BaseError)
        if other is not self:
            record = self._editable()
            record.related += [e for e in (other, *other.related) if e is not self]
            record.fatal |= other.fatal
            other.related.clear()
        return self

    def group(self) -> ExceptionGroup["BaseError"]:
        """This error and its related ones, for `except*`."""
        errors = [self, *self.related]
        return ExceptionGroup(f"{len(errors)} error{'s' * (len(errors) > 1)}", errors)

    def to_dict(self) -> dict[str, Any]:
        """The whole error as JSON values. `errbridge.json_schema()` describes them."""
        return encode.Writer().write(self)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "BaseError":
        """Rebuilds an error as the nearest class that this process has. It imports nothing."""
        return cast("BaseError", decode.Reader().read(data))

    @property
    def args(self) -> tuple[Any, ...]:
        """The report, or whatever was assigned in its place."""
        return ARGS.__get__(self) or ((text,) if (text := self._report()) else ())

    @args.setter
    def args(self, values: Iterable[object]) -> None:
        ARGS.__set__(self, values)

    def _report(self) -> str:
        return report.render(self._record) if self._record.message or self._record.help else ""

    def __str__(self) -> str:
        return BaseException.__str__(self) if ARGS.__get__(self) else self._report()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.message!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.unpickle, (pickling.Writer().write(self),)


def _expect(value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise TypeError(f"expected {expected.__name__}, got {type(value).__name__}")
