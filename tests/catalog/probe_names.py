"""Asks g++ which names Python.h and the standard headers take.

`python tests/catalog/probe_names.py > python/errbridge/catalog/taken_names.toml` renews the list.
"""

import re
import subprocess
import sysconfig
import textwrap

import errbridge
from errbridge.catalog import _names

_HEADERS = "#include <Python.h>\n#include <bits/stdc++.h>\n#include <errbridge/entry.h>\n"


def _compile(source, *flags):
    includes = [f"-I{sysconfig.get_path('include')}", f"-I{errbridge.get_include()}"]
    command = ["g++", "-std=c++17", "-O2", *includes, *flags, "-xc++", "-"]
    done = subprocess.run(command, input=_HEADERS + source, capture_output=True, text=True)
    return done.stdout + done.stderr


def taken():
    """The macros that replace any use, those that replace a call, and the global names."""
    defined = re.findall(r"^#define ([A-Za-z]\w*)(\(?) ?(.*)", _compile("", "-E", "-dM"), re.M)
    macros = {name for name, call, body in defined if not call and body != name}
    calls = {name for name, call, _ in defined if call and name.islower()}
    words = sorted(set(re.findall(r"\b[A-Za-z]\w*", _compile("", "-E", "-P"))) - macros)
    words = [word for word in words if not _names.namespace(word)]
    source = "#line 1\n" + "".join(f"namespace {word} {{}}\n" for word in words)
    printed = _compile(source, "-fsyntax-only", "-fno-diagnostics-show-caret")
    declared = {words[int(n) - 1] for n in re.findall(r"^<stdin>:(\d+):\d+: error", printed, re.M)}
    found = {"macros": macros, "function_macros": calls, "globals": declared}
    return {key: sorted(filter(_is_plausible, names)) for key, names in found.items()}


def _is_plausible(name):
    """Nobody calls a library `PyList_New` or `SYS_read`, and those would be most of the list."""
    return name.islower() or not ("_" in name or name.startswith("Py"))


if __name__ == "__main__":
    print("# What Python.h and the standard headers take. Written by tests/catalog/probe_names.py.")
    for key, names in taken().items():
        print(f'\n{key} = """\n{textwrap.fill(" ".join(names), 100)}\n"""')
