"""`errbridge generate`: a catalog's C++ headers and Python module."""

import argparse
from pathlib import Path

from errbridge.catalog import _builtin, _cpp, _output, _python, _snapshot
from errbridge.catalog._load import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "catalog", nargs="?", type=Path, default=Path("errors"), help="default: errors"
    )
    parser.add_argument(
        "--cpp-out",
        type=Path,
        metavar="DIR",
        help="an include folder, to receive NAMESPACE/errors.h and NAMESPACE/errors/",
    )
    parser.add_argument(
        "--python-out",
        type=Path,
        metavar="DIR",
        help="the folder above the top-level package, to receive the module and its pages",
    )
    parser.add_argument(
        "--print-outputs", action="store_true", help="print the path of each output, changed or not"
    )
    parser.set_defaults(usage_error=parser.error)


def run(arguments: argparse.Namespace) -> int:
    catalog = load(arguments.catalog)
    if arguments.cpp_out is None and arguments.python_out is None:
        arguments.usage_error("give --cpp-out, --python-out or both")

    files: dict[Path, str] = {}
    owned = []
    if arguments.cpp_out is not None:
        folder = arguments.cpp_out / catalog.namespace
        files |= {folder / name: text for name, text in _cpp.headers(catalog).items()}
        owned += (folder / "errors").glob("*.h")
        if catalog.is_builtin:
            files[folder / _builtin.KINDS_HEADER] = _builtin.kinds_header()
    if arguments.python_out is not None:
        module = arguments.python_out.joinpath(*catalog.python_module.split("."))
        files[module.with_suffix(".py")] = _python.module(catalog)
        if catalog.is_builtin:  # The package ships its own catalog as TOML, and needs no snapshot.
            files[module.parent / _builtin.OWN_ENTRIES] = _builtin.own_entries(catalog)
        else:
            files[module.with_suffix(_snapshot.SUFFIX)] = _snapshot.dumps(catalog)
    _output.write(files, replaces=owned)

    if arguments.print_outputs:
        print(*(path.as_posix() for path in files), sep="\n")
    return 0
