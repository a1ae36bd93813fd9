"""Makes a decorated function's checks while `torch.compile` reads the call, and not in its graph.

`is_compiling` and `check` are read by the compiler. `comptime` is its way to have a function run
for real at that point, with a view of the reader's variables.
"""

import sys
import threading
from collections.abc import Callable
from typing import Any

from errbridge import BaseError
from errbridge.tensor._tracing import UNKNOWN

#: `arguments` holds what is known of the call that this thread is reading, by position or keyword.
_reading = threading.local()


def is_compiling() -> bool:
    """Whether `torch.compile` is reading this code, instead of Python running it."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def check(checks: Callable[..., None], /, *args: object, **kwargs: object) -> None:
    """Calls `checks` on the compiler's stand-ins for the arguments.

    A call that fails is taken out of the graph, so that it raises its error as it runs. Where the
    graph has to be whole, that error is the cause of PyTorch's.
    """
    torch = sys.modules["torch"]
    if not is_compiling():
        torch.compiler.disable(checks)(*args, **kwargs)
        return
    comptime = torch._dynamo.comptime.comptime
    comptime(_begin)
    # `checks` comes last, inside the loop: the compiler leaves a frame to Python if it fails there.
    for key, value in (*enumerate(args), *kwargs.items(), (None, checks)):  # noqa: B007
        comptime(_take)


def _begin(context: Any) -> None:
    _reading.arguments = {}


def _take(context: Any) -> None:
    key, variable = context.get_local("key").as_python_constant(), context.get_local("value")
    if key is not None:
        _reading.arguments[key] = _value_of(variable)
        return
    arguments = vars(_reading).pop("arguments")
    args = [value for key, value in arguments.items() if isinstance(key, int)]
    kwargs = {key: value for key, value in arguments.items() if isinstance(key, str)}
    try:
        variable.as_python_constant()(*args, **kwargs)
    except BaseError as error:
        try:
            context.graph_break(str(error))
        except Exception as graph_break:
            raise graph_break from error


def _value_of(variable: Any) -> object:
    """A fake tensor, a constant, or `UNKNOWN` for whatever else."""
    if variable.is_python_constant():
        return variable.as_python_constant()
    if variable.is_proxy() and hasattr(variable.as_proxy(), "node"):
        return variable.as_fake()
    return UNKNOWN
