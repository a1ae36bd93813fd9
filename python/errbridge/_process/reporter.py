"""The program that prints the report of another's crash. `fatal` starts it."""

import os
import sys

import errbridge
from errbridge._process import postmortem
from errbridge._process.evidence import Evidence


def main(arguments: list[str]) -> None:
    """The arguments are the files of the evidence.

    Where there is no signal handler, faulthandler's first line follows, and its others are input.
    """
    evidence = Evidence(*map(int, arguments[:3]))
    for first_line in arguments[3:]:
        os.write(evidence.stacks, os.fsencode(first_line) + b"\n" + sys.stdin.buffer.read())
    error = postmortem.process_crashed(postmortem.Remains.read(evidence))
    if sys.stderr is not None:
        print(errbridge.report(error, color=None), file=sys.stderr)
