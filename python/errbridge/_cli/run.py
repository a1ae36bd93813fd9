"""`errbridge run`: a script or a module as `python` runs it, under `errbridge.install()`."""

import argparse
import builtins
import importlib.machinery
import io
import os
import pkgutil
import runpy
import sys
import types

from errbridge._diagnosis.hooks import install


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [-m] SCRIPT [ARGUMENT ...]"
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="SCRIPT is a module's name"
    )
    parser.add_argument(
        "words", metavar="SCRIPT", nargs=argparse.REMAINDER, help="and its arguments"
    )
    parser.set_defaults(refuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    words: list[str] = arguments.words[arguments.words[:1] == ["--"] :]
    if not words:
        arguments.refuse("the script to run is missing")
    if not arguments.is_module and not os.access(words[0], os.R_OK):
        arguments.refuse(f"could not open `{words[0]}`")
    sys.argv[:] = words
    install()
    try:
        if arguments.is_module:
            _look_first_in(os.getcwd())
            runpy.run_module(words[0], run_name="__main__", alter_sys=True)
        elif words[0].endswith(".pyc") or pkgutil.get_importer(words[0]) is not None:
            _look_first_in(os.path.dirname(os.path.realpath(words[0])))
            runpy.run_path(words[0], run_name="__main__")
        else:
            _run_script(words[0])
    except BaseException:
        # The interpreter reports it and chooses the exit status, as it would for the script alone.
        _hide_own_frames()
        raise
    return 0


def _look_first_in(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run_script(script: str) -> None:
    """Unlike `runpy`, it leaves the script as `__main__`, for threads and exit handlers."""
    path = os.path.join(os.getcwd(), script)
    _look_first_in(os.path.dirname(os.path.realpath(path)))
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __loader__=loader, __builtins__=builtins)
    if sys.version_info < (3, 14):
        vars(module)["__annotations__"] = {}
    if sys.version_info < (3, 15):
        vars(module)["__cached__"] = None
    with io.open_code(path) as file:
        source = file.read()
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def _hide_own_frames() -> None:
    """Starts the traceback of the uncaught exception at the script."""
    show = sys.excepthook

    def trimmed(
        kind: type[BaseException], exception: BaseException, entry: types.TracebackType | None
    ) -> None:
        sys.excepthook = show
        rest = entry
        while rest is not None:
            if rest.tb_frame.f_globals is globals():
                entry = rest.tb_next
            rest = rest.tb_next
        show(kind, exception.with_traceback(entry), entry)

    sys.excepthook = trimmed
