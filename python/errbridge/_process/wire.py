"""What passes between a worker and its parent: pickles, each after its length."""

import pickle
import struct
from collections.abc import Callable

HEADER = struct.Struct("!Q")

#: How a call ended.
RETURNED, RAISED, UNSENDABLE, UNREADABLE = range(4)

_dumps: Callable[..., bytes]
try:
    from cloudpickle import dumps as _dumps
except ImportError:
    from pickle import dumps as _dumps


def dumps(value: object) -> bytes:
    return _dumps(value, pickle.HIGHEST_PROTOCOL)
