"""What passes between a worker and its parent: pickles, each after its length."""

import io
import marshal
import pickle
import struct
from types import CodeType
from typing import TYPE_CHECKING, Any

HEADER = struct.Struct("!Q")

#: How a call ended.
RETURNED, RAISED, UNSENDABLE, UNREADABLE = range(4)

if TYPE_CHECKING:
    from pickle import Pickler
else:
    from cloudpickle import Pickler


class _Pickler(Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Both ends are one interpreter. cloudpickle's own way can lose the code's file name.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()
