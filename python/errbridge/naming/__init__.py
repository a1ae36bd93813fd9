"""The user's own names and source lines, for a front end that builds a program from their calls.

def define_tensor(self, shape):
    tensor.site = call_site()  # cheap: nothing is read yet
    ...
error.with_label(tensor.site.label("declared here", tensor=tensor.site.name()))
"""

import sys
from types import CodeType

from errbridge._bridge.record import Label
from errbridge.naming import _bytecode, _source

__all__ = ["CallSite", "call_site"]


class CallSite:
    """One call in the user's program. It holds no frame, and so keeps none of their data alive."""

    __slots__ = ("_code", "_offset", "_returns_to")

    def __init__(self, code: CodeType | None, offset: int, returns_to: "CallSite | None") -> None:
        self._code = code
        self._offset = offset
        self._returns_to = returns_to

    def name(self, index: int | None = None) -> str | None:
        """The variable or attribute to which the call's result was assigned, if it was.

        For a call with several results, `index` picks one. Where a function returned the result at
        once, this is the name that its caller gave it. It needs no source file.
        """
        site: CallSite | None = self
        while site is not None and site._code is not None:
            target = _bytecode.target(site._code, site._offset, index)
            if target is not _bytecode.RETURNED:
                return target
            site = site._returns_to
        return None

    def label(self, note: str = "", *, tensor: str | None = None) -> Label:
        """The place of the call. Its line is quoted only if it still matches the code that ran."""
        if self._code is None:
            return Label("", 0, note=note, tensor=tensor)
        return Label(self._code.co_filename, *_source.quote(self._code, self._offset), note, tensor)


def call_site(depth: int = 1) -> CallSite:
    """The call that led here: by default, that of the function which calls `call_site`."""
    if depth < 0:
        raise ValueError(f"depth is {depth}, expected 0 or more")
    try:
        frame = sys._getframe(depth + 1)
    except ValueError:
        return CallSite(None, 0, None)
    site = last = CallSite(frame.f_code, frame.f_lasti, None)
    for _ in range(8):
        if frame.f_back is None or not _bytecode.is_returned(frame.f_code, frame.f_lasti):
            break
        frame = frame.f_back
        last._returns_to = last = CallSite(frame.f_code, frame.f_lasti, None)
    return site
