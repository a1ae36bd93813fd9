"""What a catalog of 5,000 entries, in 50 components, costs."""

import sys
import tempfile
from pathlib import Path

from harness import ROOT, command, compare, spelt, table

ENTRY = """
[errors.fault_{number}]
class = "ShapeError"
message = "axis {{axis}} of {{tensor}} has size {{actual}}, expected {{expected}}"
help = "reshape {{tensor}}"
fields = {{ tensor = "tensor", axis = "int", actual = "int", expected = "int" }}
explanation = "The sizes have to agree."
failing = "fail({number})"
fixed = "pass"
"""

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "catalog.toml").write_text('namespace = "big"\npython_module = "big_errors"')
    for part in range(50):
        entries = (ENTRY.format(number=100 * part + index) for index in range(100))
        (folder / f"part_{part}.toml").write_text("".join(entries))
    outputs = ["--cpp-out", folder, "--python-out", folder]
    generating = command(sys.executable, "-m", "errbridge", "generate", folder, *outputs)
    print(f"Generating 5,000 entries takes {spelt(generating())}.\n")

    headers = {
        "no catalog": "errbridge/entry.h",
        "one component": "big/errors/part_0.h",
        "all 50": "big/errors.h",
    }
    compiler = [
        "g++",
        "-std=c++17",
        "-O2",
        f"-I{ROOT}/csrc/include",
        f"-I{folder}",
        "-c",
        "-o",
        folder / "a.o",
    ]
    table(
        "Compiling a file that includes",
        compare(
            {
                name: command(*compiler, "-include", header, "-xc++", "/dev/null")
                for name, header in headers.items()
            },
            3,
        ),
    )
    start = f"import sys; sys.dont_write_bytecode = False; sys.path.append({name!r}); import "
    table(
        "Starting Python and importing",
        compare(
            {
                f"`{module}`": command(sys.executable, "-c", start + module)
                for module in ("errbridge", "big_errors")
            },
            9,
        ),
    )
