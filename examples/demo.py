"""A tour of errbridge's reports. `make demo` builds what it needs, and runs it."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np

import errbridge
from errbridge.fusion import DataType, FusionDefinition, Schedule


def heading(title: str, introduction: str) -> None:
    print(f"\n{title}\n{'=' * len(title)}\n{introduction}")


def show(title: str, error: BaseException | None) -> None:
    if error is None:
        raise SystemExit(f"there is no error for: {title}")
    print(f"\n# {title}\n")
    print(errbridge.report(error, color=None, stream=sys.stdout))


@contextlib.contextmanager
def showing(title: str, expected: type[errbridge.Error]) -> Iterator[None]:
    try:
        yield
    except expected as error:
        show(title, error)
    else:
        show(title, None)


def extension() -> None:
    import mosaic

    photo = np.zeros((480, 650))
    try:
        mosaic.count_tiles(photo)
    except errbridge.ShapeError as error:
        origin = error.native_frames[0]
        print(f"\n# Python catches a {type(error).__name__}, with the facts as data\n")
        print(f"code:   {error.code}\nfields: {error.fields}")
        print(f"origin: {Path(origin.file).name}:{origin.line}")
        show("Its report, to which `diagnose` adds the caller's line", errbridge.diagnose(error))


def diagnosis() -> None:
    weights = {"up": np.ones((8, 48)), "down": np.ones((49, 2))}
    hidden = np.ones((12, 8)) @ weights["up"]
    try:
        hidden @ weights["down"]
    except ValueError as error:
        print(f"\n# What NumPy says\n\nValueError: {error}")
        show("What `errbridge.diagnose` makes of that exception", errbridge.diagnose(error))


def crash() -> None:
    import mosaic

    def load_palette() -> int:
        return mosaic.count_colours(bits=4)

    with showing("A null pointer is read in C++", errbridge.NativeCrashError):
        errbridge.isolated(load_palette)


def compiler() -> None:
    with FusionDefinition() as fd:
        x = fd.define_tensor(shape=[-1, -1], dtype=DataType.Float)
        bias = fd.define_tensor(shape=[-1, -1], dtype=DataType.BFloat16)
        fd.add_output(fd.ops.add(x, bias))

    with FusionDefinition() as complex_erf:
        z = complex_erf.define_tensor(shape=[-1], dtype=DataType.ComplexFloat)
        complex_erf.add_output(complex_erf.ops.erf(z))

    ones = np.ones((2, 2), "float32")
    inputs = [ones, ones.astype(ml_dtypes.bfloat16)]

    with showing("The block is too large: try another schedule", errbridge.SchedulingError):
        fd.check(inputs, target="A100", schedule=Schedule(block=2048))

    with showing("The back end has no such kernel: fall back", errbridge.LoweringError):
        complex_erf.execute([np.ones(2, "complex64")])

    with showing("The device is too old: use another one", errbridge.DeviceCapabilityError):
        fd.check(inputs, target="V100")

    print(f"\n# The same `x + bias` still runs, here on the CPU\n\n{fd.execute(inputs)[0]}")


PARTS = [
    (
        extension,
        "An error from a C++ extension",
        "`count_tiles`, in examples/mosaic/csrc/core.cpp, returns a status.",
    ),
    (
        diagnosis,
        "Somebody else's error",
        "NumPy knows nothing of errbridge. The same works for PyTorch and JAX.",
    ),
    (
        crash,
        "A crash",
        "`errbridge.isolated` makes the call in a worker, so this program carries on.",
    ),
    (
        compiler,
        "A tensor compiler's errors",
        "Each class tells the caller what to do. Checking against a GPU's limits needs no GPU.",
    ),
]


def main() -> None:
    has_mosaic = importlib.util.find_spec("mosaic") is not None
    print("Every error below is made on purpose.")
    for number, (part, title, introduction) in enumerate(PARTS, 1):
        if part in (extension, crash) and not has_mosaic:
            heading(f"{number}. {title}", "This needs examples/mosaic, which `make demo` builds.")
        else:
            heading(f"{number}. {title}", introduction)
            part()


if __name__ == "__main__":
    main()
