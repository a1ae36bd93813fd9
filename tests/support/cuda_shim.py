"""Runs a fusion's CUDA source on the host, through the same steps that drive a GPU."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

from cuda.pathfinder import find_nvidia_header_directory

from errbridge.fusion import Target, _libraries, _steps
from support import native

GUARD = 256

# The bytes after the shared memory that the launch asks for have to stay untouched.
ENTRY = """
Array<uint8_t, 16> shared[({shared} + {guard}) / 16 + 1];
extern "C" bool launch(unsigned grid, unsigned block, void** arguments) {{
  memset(static_cast<void*>(shared), 0xAB, sizeof shared);
  const bool ended = shim::launch({name}, grid, block, arguments);
  for (int i = 0; i < {guard}; ++i) if (*shared_at<uint8_t>({shared} + i) != 0xAB) return false;
  return ended;
}}
"""


def _compile(step, folder):
    includes = [line for line in step["source"].splitlines() if line.startswith("#include <cuda")]
    entry = ENTRY.format(name=step["name"], shared=step["shared_bytes"], guard=GUARD)
    library = Path(folder, f"{step['name']}.so")
    subprocess.run(
        [
            *("g++", "-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-w", "-xc++", "-"),
            *(
                "-fsanitize=alignment,bounds",
                "-fsanitize-undefined-trap-on-error",
                "-fno-gnu-unique",
            ),
            *(f"-I{Path(__file__).parent}", f"-I{find_nvidia_header_directory('cudart')}"),
            *("-o", library),
        ],
        input="\n".join([*includes, '#include "cuda_shim.h"', step["source"], entry]),
        env=native.environment("g++"),
        text=True,
        check=True,
    )
    function = ctypes.CDLL(library).launch
    function.restype = ctypes.c_bool
    return function


def run(fd, inputs, *, target="A100", schedule=None, most_blocks=3):
    """With few blocks, each kernel's loop over the grid is exercised too."""
    lowered = fd._lower(inputs, Target(target), schedule, None)
    arguments = fd._native("run").arguments(lowered.prepared, tuple(inputs))

    def launch(number, parameters):
        step = lowered.steps[number]
        values = [
            ctypes.create_string_buffer(p, 16) if isinstance(p, bytes) else ctypes.c_void_p(p)
            for p in parameters
        ]
        addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        assert step["grid"] > 0
        assert _compile(step, folder)(min(step["grid"], most_blocks), step["block"], addresses)

    with tempfile.TemporaryDirectory() as folder:
        return _steps.run(lowered, arguments, _libraries.NUMPY, launch)
