"""What a call takes from its process: the folder, umask, environment and import path."""

import os
import posix
import sys
from typing import NamedTuple, Self

from errbridge._process import trails


class Changes(NamedTuple):
    """What the caller has changed since its last call. The rest stays as the worker left it."""

    folder: str | None
    umask: int | None
    variables: dict[bytes, bytes | None]
    path: list[str] | None

    def apply(self) -> None:
        for name, value in self.variables.items():
            if value is None:
                os.environb.pop(name, None)
            else:
                os.environb[name] = value
        if self.path is not None:
            sys.path[:] = self.path
        if self.umask is not None:
            os.umask(self.umask)
        if self.folder is not None:
            os.chdir(self.folder)


def _umask() -> int | None:
    """The umask, where Linux tells it. `os.umask` would change it under other threads to ask."""
    try:
        with open("/proc/self/status", "rb", buffering=0) as status:
            return int(status.read(256).partition(b"\nUmask:")[2][:5], 8)
    except (OSError, ValueError):
        return None


class Surroundings(NamedTuple):
    #: The path, and the inode, which tells a folder from the one that it replaced.
    folder: tuple[str, int] | None
    umask: int | None
    variables: dict[bytes, bytes]
    path: list[str]

    @classmethod
    def now(cls) -> Self:
        try:
            folder = os.getcwd(), os.stat(os.curdir).st_ino
        except OSError:  # It has been removed.
            folder = None
        # `os.environ` keeps its data in this dictionary, and is a hundred times slower to copy.
        return cls(folder, _umask(), posix.environ.copy(), sys.path.copy())

    @property
    def import_path(self) -> list[str]:
        return [entry for entry in self.path if isinstance(entry, str)]

    def since(self, earlier: Self) -> Changes | None:
        if self == earlier:
            return None
        variables = {
            name: self.variables.get(name)
            for name, _ in self.variables.items() ^ earlier.variables.items()
            if name != trails.VARIABLE.encode()  # Each process has its own.
        }
        return Changes(
            self.folder[0] if self.folder and self.folder != earlier.folder else None,
            self.umask if self.umask != earlier.umask else None,
            variables,
            self.import_path if self.path != earlier.path else None,
        )
