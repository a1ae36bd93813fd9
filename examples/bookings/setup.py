import subprocess
import sys

from setuptools import Extension, setup

import errbridge

HEADER = "build/include/catalog.h"
generate = ["generate", "errors", "--header", HEADER, "--python-out", "src"]
subprocess.run([sys.executable, "-m", "errbridge", *generate], check=True)

core = Extension(
    "bookings._core",
    sources=["csrc/core.cpp"],
    depends=[HEADER],
    include_dirs=["build/include", errbridge.get_include()],
    extra_compile_args=["-std=c++17", "-fvisibility=hidden"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
)
setup(ext_modules=[core], options={"bdist_wheel": {"py_limited_api": "cp311"}})
