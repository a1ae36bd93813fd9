"""`errbridge explain`: one code's page, in the terminal."""

import argparse
import difflib

from errbridge._bridge.text import one_line
from errbridge._cli import _catalogs
from errbridge.catalog import _plain
from errbridge.catalog._faults import CatalogError, quoted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", help="such as errbridge.input_dtype, or just input_dtype")
    _catalogs.configure(parser)


def run(arguments: argparse.Namespace) -> int:
    known = {
        catalog.code(entry): (catalog, entry)
        for catalog in _catalogs.chosen(arguments)
        for entry in catalog.entries.values()
    }
    wanted: str = arguments.code.strip()
    matches = [code for code in known if wanted in (code, code.partition(".")[2])]
    if len(matches) == 1:
        print(_plain.page(*known[matches[0]]))
        return 0
    if matches:
        raise CatalogError(f"`{wanted}` is in several catalogs; choose among {quoted(matches)}")
    name = wanted.rpartition(".")[2].lower()
    near = difflib.get_close_matches(name, {entry.name for _, entry in known.values()})
    codes = [code for name in near for code, (_, entry) in known.items() if entry.name == name]
    advice = f"the nearest are {quoted(codes)}" if codes else "`errbridge list` shows them all"
    raise CatalogError(one_line(f"there is no code `{wanted}`; {advice}"))
