"""Compiles kernels with NVRTC, and traces its complaints to the user's lines."""

import dataclasses
import functools
import importlib.metadata
import re
from typing import Any

from errbridge import Error, errors
from errbridge.fusion._kernels import Kernel, Lowered
from errbridge.tensor import _driver

_COMPLAINT = re.compile(
    r"^(?:(.*)\((\d+)\): )?(?:catastrophic |ptxas |nvrtc: )?error\b[^:]*: (.*)", re.M
)
_OUT_OF_MEMORY = 1


class _Rejected(Exception):
    """Holds NVRTC's code and its log."""


@functools.cache
def load() -> tuple[Any, tuple[int, int], str | None]:
    """NVRTC's module, its version, and the folder of the runtime's headers."""
    nvrtc = _driver.imported("cuda.bindings.nvrtc", "cuda-bindings")
    pathfinder = _driver.imported("cuda.pathfinder", "cuda-pathfinder")
    try:
        _, major, minor = nvrtc.nvrtcVersion()
    except (RuntimeError, OSError) as failure:
        package = "nvidia-cuda-nvrtc"
        if any(importlib.metadata.distributions(name=package)):
            raise errors.cuda_extra_unusable(package, str(failure).partition("\n")[0]) from failure
        raise errors.cuda_extra_missing(package) from failure
    return nvrtc, (major, minor), pathfinder.find_nvidia_header_directory("cudart")


@functools.lru_cache(maxsize=256)
def _compile(source: str, options: tuple[str, ...]) -> bytes:
    nvrtc = load()[0]
    code, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    if code:
        raise _Rejected(code, "")

    def fetch(what: str) -> bytes:
        content = bytearray(getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1])
        getattr(nvrtc, f"nvrtcGet{what}")(program, content)
        return bytes(content)

    try:
        (code,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        if code:
            raise _Rejected(
                code, fetch("ProgramLog").rstrip(b"\0").decode(errors="replace").strip()
            )
        return fetch("CUBIN")
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _explain(code: Any, log: str, lowered: Lowered, step: dict[str, Any]) -> Error:
    if int(code) == _OUT_OF_MEMORY:
        return errors.system_out_of_memory("NVRTC", int(code), code.name)
    if "gpu-architecture" in log:
        return errors.nvrtc_invalid_option(code.name, int(code)).with_context(log)
    found = _COMPLAINT.search(log)
    error = errors.kernel_compilation(
        load()[1], lowered.target.arch, found[3] if found else code.name
    )
    for value in reversed(step["operations"] if found and found[2] else ()):
        label = lowered.sources.label(value, "in the code for this")
        if found and (label.file, label.line) == (found[1], int(found[2])):
            error.with_label(label)
            break
    return error.with_context(f"NVRTC's log: {log}")


def compile_kernels(lowered: Lowered, extra: tuple[str, ...] = ()) -> list[Kernel]:
    _, version, headers = load()
    lowered.target.check_compiler(version)
    options = (f"--gpu-architecture={lowered.target.arch}", "--std=c++17", "-w", *extra)
    if not any(option.lstrip("-").startswith("fmad") for option in extra):
        # A fused product is not rounded, so `s - max(s)` can be far above 0 where `s = x * 0.3`.
        options += ("--fmad=false",)
    kernels = []
    for kernel, step in zip(lowered.kernels(), lowered.kernel_steps(), strict=True):
        if headers is None and kernel.source.startswith("#include"):
            raise errors.cuda_extra_missing("nvidia-cuda-runtime")
        try:
            cubin = _compile(kernel.source, (*options, f"-I{headers}") if headers else options)
        except _Rejected as rejected:
            raise _explain(rejected.args[0], rejected.args[1], lowered, step) from None
        kernels.append(dataclasses.replace(kernel, cubin=cubin))
    return kernels
