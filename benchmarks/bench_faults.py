"""What a kernel pays for a fault sink: processor time on the host, and registers on a device."""

import ctypes
import functools
import os
import re
import sys
import time
import timeit

import numpy as np
from cuda.bindings import nvrtc

import errbridge
from errbridge import faults
from harness import BUILD, ROOT, Timer, command, compare, table

OUT = BUILD / "faults"
SOURCE = ROOT / "benchmarks/native/gather.cpp"
INCLUDES = [f"-I{OUT}", f"-I{errbridge.get_include()}"]
COUNT, ROWS = 1_000_000, 100_000
ARCHS = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")
CHECKS = {"unchecked": "kNone", "`assert`": "kAssert", "a sink": "kSink"}


def build() -> ctypes.CDLL:
    catalog = ROOT / "tests/faults/errors"
    command(sys.executable, "-m", "errbridge", "generate", catalog, "--cpp-out", OUT)()
    # A short loop that happens to straddle two cache lines takes twice as long, checked or not.
    flags = ["-std=c++17", "-O2", "-falign-loops=64", "-fopenmp", "-shared", "-fPIC", *INCLUDES]
    command(os.environ.get("CXX", "c++"), *flags, SOURCE, "-o", OUT / "gather.so")()
    return ctypes.CDLL(OUT / "gather.so")


def time_gather(library: ctypes.CDLL, width: int, threads: int) -> None:
    values, out = np.ones((ROWS, width), "float32"), np.ones((COUNT, width), "float32")
    valid = np.random.default_rng(0).integers(ROWS, size=COUNT)

    def timer(checked: bool, ids: np.ndarray) -> Timer:
        long = ctypes.c_long
        sizes = checked, long(width), threads, long(COUNT)
        arguments = *sizes, values.ctypes, long(ROWS), ids.ctypes, out.ctypes
        run = functools.partial(library.run, *arguments)
        # The set-up warms the cache, which a peer with other ids has left cold.
        return lambda: timeit.timeit(run, setup=run, timer=time.process_time, number=2) / 2

    title = f"A million rows of width {width}, on {threads} thread{'s' * (threads > 1)}"
    clean = timer(True, valid)
    table(title, compare({"unchecked": timer(False, valid), "checked": clean}, 21))
    table(title, compare({"no id fails": clean, "every id fails": timer(True, valid + ROWS)}, 21))


def registers(arch: str, check: str, width: str) -> str:
    options = [f"-arch={arch}", f"-DCHECK={check}", f"-DWIDTH={width}", *INCLUDES]
    # ptxas does not run, and so says nothing, for a source that NVRTC has cached.
    words = [word.encode() for word in (*options, "--ptxas-options=-v", "--no-cache")]
    _, program = nvrtc.nvrtcCreateProgram(SOURCE.read_bytes(), b"gather.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, len(words), words)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    if (used := re.search(r"Used (\d+) registers", log.decode())) is None:
        raise SystemExit(log.decode())
    return used[1]


if __name__ == "__main__":
    os.environ["OMP_WAIT_POLICY"] = "passive"  # A thread that spins would count as work.
    library = build()
    for threads in (1, 2):
        for width in (1, 16):
            time_gather(library, width, threads)
    print(f"A sink takes {faults.SINK_BYTES} bytes, however many fail.\n")
    for title, width in (("one float", "1"), ("a row of any width", "width")):
        print(f"| Registers to gather {title} | {' | '.join(ARCHS)} |")
        print("|---" * (1 + len(ARCHS)) + "|")
        for name, check in CHECKS.items():
            print(f"| {name} | {' | '.join(registers(arch, check, width) for arch in ARCHS)} |")
        print()
