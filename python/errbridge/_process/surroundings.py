"""What a call takes from its process: the folder, the environment and the import path."""

import os
import posix
import sys
from typing import NamedTuple, Self

from errbridge._process import trails


class Changes(NamedTuple):
    """What the caller has changed since its last call. The rest stays as the worker left it."""

    folder: str | None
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
        if self.folder is not None:
            os.chdir(self.folder)


class Surroundings(NamedTuple):
    #: The path, and the inode, which tells a folder from the one that it replaced.
    folder: tuple[str, int] | None
    variables: dict[bytes, bytes]
    path: list[str]

    @classmethod
    def now(cls) -> Self:
        try:
            folder = os.getcwd(), os.stat(os.curdir).st_ino
        except OSError:  # It has been removed.
            folder = None
        # `os.environ` keeps its data in this dictionary, and is a hundred times slower to copy.
        return cls(folder, posix.environ.copy(), sys.path.copy())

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
            variables,
            self.import_path if self.path != earlier.path else None,
        )
