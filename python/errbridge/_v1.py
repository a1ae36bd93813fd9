"""Version 1 of what built extensions, generated modules and stored pickles call.

They cannot be changed once they are out, so neither can these names and signatures.
"""

from __future__ import annotations

import sys

from errbridge import _native
from errbridge._error import Error, built_in_class, from_state
from errbridge._exceptions import InternalError
from errbridge._native import class_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from errbridge._native import NativeState

    E = TypeVar("E", bound=Error)

__all__ = ["claim_namespace", "class_for", "exception_for", "kind_of", "make_error", "unpickle"]

_namespaces: dict[str, str] = {}


def exception_for(state: NativeState, native_traceback: bool) -> BaseException:
    """The exception for a status with a cause, a Python exception or C++ frames to show."""
    exception = _native.exception_for(state)
    is_ours = state.foreign() is None
    if is_ours and isinstance(exception, InternalError if not native_traceback else Error):
        _native.add_traceback(exception)
    return exception


def kind_of(exception: BaseException) -> tuple[str, str, bool]:
    """For a callback's exception: its built-in class, its headline and whether it is fatal."""
    from errbridge._record import as_text

    if isinstance(exception, Error):
        return built_in_class(exception), exception.message, exception.fatal
    name = "OutOfMemoryError" if isinstance(exception, MemoryError) else "ExecutionError"
    return name, str(as_text(exception)), False


def claim_namespace(namespace: str, module: str) -> None:
    """Called as a generated module is imported, so that no two catalogs share their codes."""
    owner = _namespaces.setdefault(namespace, module)
    if owner != module and owner in sys.modules:
        from errbridge.errors import namespace_conflict

        raise namespace_conflict(namespace, owner, module)
    _namespaces[namespace] = module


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
    from errbridge._fields import build

    record = build(code, message, help, fields)
    record.docs_url, record.fatal = docs_url, fatal
    error = from_state(cls, record)
    assert isinstance(error, cls)
    return error


def unpickle(data: dict[str, Any]) -> Error:
    from errbridge._pickle import Reader

    return Reader().read(data)
