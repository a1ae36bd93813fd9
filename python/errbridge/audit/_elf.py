"""Reads the tables of one ELF file, trusting none of its sizes or offsets."""

from __future__ import annotations

import contextlib
import os
import struct
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

OBJECT, FUNC, FILE, IFUNC = 1, 2, 4, 10
LOCAL, WEAK = 0, 2

_WRITE, _ALLOC, _EXECUTE, _TLS = 0x1, 0x2, 0x4, 0x400
_OPEN_FILES = 32

# Name offset, binding and type, visibility, section, address, size.
Symbol = tuple[int, int, int, int, int, int]


class Unreadable(Exception):
    """Holds the reason why a file could not be audited."""


class Section(NamedTuple):
    name: str
    type: str
    flags: int
    address: int
    offset: int
    size: int
    link: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _EXECUTE)

    @property
    def is_constant(self) -> bool:
        return not self.flags & (_WRITE | _EXECUTE)


class Files(contextlib.AbstractContextManager["Files"]):
    """Reads from any number of files with few descriptors.

    A mapping would hold a descriptor for each, and fault if a build rewrote the file meanwhile.
    """

    def __init__(self) -> None:
        self._open: OrderedDict[str, int] = OrderedDict()

    def read(self, path: str, offset: int, size: int) -> bytes:
        try:
            if path not in self._open:
                if len(self._open) == _OPEN_FILES:
                    os.close(self._open.popitem(last=False)[1])
                self._open[path] = os.open(path, os.O_RDONLY)
            self._open.move_to_end(path)
            return os.pread(self._open[path], size, offset)
        except OSError as error:
            raise Unreadable(reason_of(error)) from error

    def __exit__(self, *exception: object) -> None:
        while self._open:
            os.close(self._open.popitem()[1])


def reason_of(error: BaseException) -> str:
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text[:1].lower() + text[1:] or type(error).__name__


class Elf:
    """A shared library or a program: its sections, symbols and relocations."""

    def __init__(self, path: str, files: Files) -> None:
        self.path = path
        self._files = files
        _check_magic(files.read(path, 0, 64))
        try:
            with open(path, "rb") as stream:
                self._parse(ELFFile(stream), os.fstat(stream.fileno()).st_size)
        except Unreadable:
            raise
        except Exception as error:  # pyelftools lets many built-in classes out on bad headers
            raise Unreadable(f"it is truncated or damaged: {reason_of(error)}") from error
        self._loaded = sorted(
            (s for s in self.sections if s.flags & _ALLOC and not s.flags & _TLS and s.size),
            key=lambda section: section.address,
        )
        self._starts = [section.address for section in self._loaded]

    def _parse(self, elf: ELFFile, length: int) -> None:
        if elf["e_type"] not in ("ET_DYN", "ET_EXEC"):
            raise Unreadable("it is an ELF file, but neither a shared library nor a program")
        self.machine = str(elf["e_machine"])
        self.wide = elf.elfclass == 64
        self.order = "<" if elf.little_endian else ">"
        start, stride = elf["e_shoff"], elf["e_shentsize"]
        count = elf.num_sections() if start else 0
        if count and stride != elf.structs.Elf_Shdr.sizeof():
            raise Unreadable("it is damaged: its section headers have the wrong size")
        _check_extent("section headers end", start + count * stride, length)
        headers = [
            elf.structs.Elf_Shdr.parse(self._files.read(self.path, start + index * stride, stride))
            for index in range(count)
        ]
        for header in headers:
            if header.sh_type not in ("SHT_NOBITS", "SHT_NULL"):
                _check_extent("sections end", header.sh_offset + header.sh_size, length)
        names = b""
        if headers and (table := headers[elf.get_shstrndx()]).sh_type == "SHT_STRTAB":
            names = self._files.read(self.path, table.sh_offset, table.sh_size)
        self.sections = [
            Section(
                string_at(names, h.sh_name).decode(errors="replace"),
                *(str(h.sh_type), h.sh_flags, h.sh_addr, h.sh_offset, h.sh_size, h.sh_link),
            )
            for h in headers
        ]
        if any(s.is_code and s.type == "SHT_NOBITS" and s.size for s in self.sections):
            raise Unreadable("it holds debugging information, and no code")

    def find(self, type: str) -> Section | None:
        return next((section for section in self.sections if section.type == type), None)

    def section_at(self, address: int) -> Section | None:
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address - self._starts[index] >= self._loaded[index].size:
            return None
        return self._loaded[index]

    def read(self, section: Section, start: int = 0, size: int | None = None) -> bytes:
        """Up to `size` bytes of a section, and never any from outside it."""
        left = section.size - start
        if left <= 0 or section.type in ("SHT_NOBITS", "SHT_NULL"):
            return b""
        size = left if size is None else min(size, left)
        return self._files.read(self.path, section.offset + start, size)

    def read_at(self, address: int, size: int) -> bytes:
        section = self.section_at(address)
        return self.read(section, address - section.address, size) if section else b""

    def linked(self, section: Section, *types: str) -> Section:
        if section.link >= len(self.sections) or self.sections[section.link].type not in types:
            raise Unreadable("it is damaged: one of its tables refers to another that is missing")
        return self.sections[section.link]

    def strings(self, table: Section) -> Section:
        return self.linked(table, "SHT_STRTAB")

    def symbols(self, table: Section) -> Iterator[Symbol]:
        """Unpacks a whole table at once, which is many times faster than pyelftools' iterator."""
        if self.wide:
            return self._rows(table, "IBBHQQ")
        rows = self._rows(table, "IIIBBH")
        return ((name, *middle, address, size) for name, address, size, *middle in rows)

    def name(self, table: Section, offset: int) -> bytes:
        """One symbol's name, without its version, for when few are needed."""
        strings, size = self.strings(table), 256
        while b"\0" not in (chunk := self.read(strings, offset, size)) and len(chunk) == size:
            size *= 16
        return string_at(chunk, 0).partition(b"@")[0]

    def relocations(self, table: Section) -> Iterator[tuple[int, int, int]]:
        """The place, the symbol and type, and the addend of each entry of a 64-bit table."""
        return self._rows(table, "QQq")

    def _rows(self, table: Section, fields: str) -> Iterator[tuple]:  # type: ignore[type-arg]
        layout = struct.Struct(self.order + fields)
        data = self.read(table)
        if len(data) % layout.size:
            raise Unreadable("it is damaged: one of its tables ends in the middle of an entry")
        return layout.iter_unpack(data)


def string_at(data: bytes, offset: int) -> bytes:
    end = data.find(b"\0", offset)
    return data[offset:] if end < 0 else data[offset:end]


def _check_extent(what: str, end: int, length: int) -> None:
    if end > length:
        raise Unreadable(f"it is truncated: its {what} at byte {end}, and it has {length} bytes")


def _check_magic(head: bytes) -> None:
    if not head:
        raise Unreadable("it is empty, and so not an ELF file")
    if not b"\x7fELF".startswith(head[:4]):
        raise Unreadable("it is not an ELF file")
    if len(head) < 64:
        raise Unreadable(f"it is truncated: it has {len(head)} bytes, too few for an ELF header")
