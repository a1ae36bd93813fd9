"""Decides whether two functions have the same code.

Their bytes do not settle it. One function differs from itself in every address once it is linked
into two libraries, and two that return different strings may match byte for byte. So instructions
are compared, and each address by what it stands for.
"""

from __future__ import annotations

from itertools import zip_longest

from errbridge.audit._addresses import Addresses
from errbridge.audit._instructions import Decoder, Instruction, decoder_for, without_offsets
from errbridge.audit._library import Function, Library

_Body = tuple[int, int]


class Comparer:
    def __init__(self) -> None:
        self._addresses: dict[Library, Addresses] = {}
        self._known_same: set[tuple[Library, _Body, Library, _Body]] = set()

    def same(self, left: Function, right: Function) -> bool:
        a, b = left.library, right.library
        if left.size != right.size:
            return False
        decode = decoder_for(a.elf.machine) if a.elf.wide and a.elf.order == "<" else None
        if decode is None:
            return a.elf.read_at(left.address, left.size) == b.elf.read_at(right.address, left.size)
        # File-local callees are part of a function's code: nothing else would compare them.
        pending = [((left.address, left.size), (right.address, right.size))]
        seen = set()
        while pending:
            ours, theirs = pending.pop()
            pair = (a, ours, b, theirs)
            if pair in seen or pair in self._known_same:
                continue
            seen.add(pair)
            callees = self._callees_if_same(*pair, decode)
            if callees is None:
                return False
            pending += callees
        self._known_same |= seen
        return True

    def _callees_if_same(
        self, a: Library, ours: _Body, b: Library, theirs: _Body, decode: Decoder
    ) -> list[tuple[_Body, _Body]] | None:
        if ours[1] != theirs[1]:
            return None
        callees = []
        thread_local = False
        for x, y in zip_longest(
            decode(a.elf.read_at(*ours), ours[0]),
            decode(b.elf.read_at(*theirs), theirs[0]),
            fillvalue=Instruction(""),
        ):
            if x.text != y.text and not (
                thread_local and without_offsets(x.text) == without_offsets(y.text)
            ):
                return None
            if x.target is None or y.target is None:
                continue
            here, there = x.target - ours[0], y.target - theirs[0]
            if 0 <= here < ours[1] or 0 <= there < ours[1]:
                if here != there:
                    return None
                continue
            p = self._addresses_of(a, decode).meaning(x.target, x.width)
            q = self._addresses_of(b, decode).meaning(y.target, y.width)
            thread_local |= p.thread_local
            if p.body and q.body:
                if x.target - p.body[0] != y.target - q.body[0]:
                    return None
                callees.append((p.body, q.body))
            elif p.keys and q.keys and p.keys.isdisjoint(q.keys):
                return None
        return callees

    def _addresses_of(self, library: Library, decode: Decoder) -> Addresses:
        if library not in self._addresses:
            self._addresses[library] = Addresses(library, decode)
        return self._addresses[library]
