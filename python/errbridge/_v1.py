"""Version 1 of what built extensions, generated modules and stored pickles call.

They cannot be changed once they are out, so neither can these names and signatures.
"""

import sys
from typing import TypeVar

from errbridge._bridge import classes, native, own_entries
from errbridge._bridge.classes import class_for
from errbridge._bridge.exceptions import BaseError
from errbridge._bridge.fields import build
from errbridge._bridge.kinds import InternalError
from errbridge._bridge.pickling import unpickle
from errbridge._bridge.record import NativeState, as_text
from errbridge._bridge.text import escape

__all__ = ["claim_namespace", "class_for", "exception_for", "kind_of", "make_error", "unpickle"]

E = TypeVar("E", bound=BaseError)

_namespaces: dict[str, str] = {}

# An extension's first failure may come during shutdown, when it can no longer import this module.
vars(sys)["_errbridge_v1"] = sys.modules[__name__]


def exception_for(state: NativeState, native_traceback: bool) -> BaseException:
    """The exception for a status with a cause, a Python exception or C++ frames to show."""
    exception = native.exception_for(state)
    is_ours = state.foreign() is None
    if is_ours and isinstance(exception, InternalError if not native_traceback else BaseError):
        native.add_traceback(exception)
    return exception


def kind_of(exception: BaseException) -> tuple[str, str, bool]:
    """For a callback's exception: its built-in class, its headline and whether it is fatal."""
    if isinstance(exception, BaseError):
        return (
            classes.kind_of(type(exception)).cls.__name__,
            escape(exception._record.message),
            exception._record.fatal,
        )
    name = "OutOfMemoryError" if isinstance(exception, MemoryError) else "ExecutionError"
    return name, str(as_text(exception)), False


def claim_namespace(namespace: str, module: str) -> None:
    """Called as a generated module is imported, so that no two catalogs share their codes."""
    owner = _namespaces.setdefault(namespace, module)
    if owner != module and owner in sys.modules:
        raise own_entries.namespace_conflict(namespace, owner, module)
    _namespaces[namespace] = module
    if module in sys.modules:
        classes.CATALOGS[module] = sys.modules[module]


def make_error(
    cls: type[E],
    code: str,
    message: str,
    help: str,
    fields: tuple[tuple[str, str, object], ...],
    docs_url: str = "",
    fatal: bool = False,
) -> E:
    """The error of a catalog's entry, from its templates and each field's name, type and value."""
    record = build(code, message, help, fields)
    record.docs_url, record.fatal = docs_url, fatal
    return cls._from_state(record)
