"""Four mistakes and their reports, and then the corrected program. `make demo` runs it."""

import contextlib
import sys
from collections.abc import Iterator

import ml_dtypes
import numpy as np

import errbridge
from errbridge.fusion import DataType, FusionDefinition, Schedule


@contextlib.contextmanager
def showing(title: str, expected: type[errbridge.Error]) -> Iterator[None]:
    print(f"\n# {title}\n")
    try:
        yield
    except expected as error:
        print(errbridge.report(error, color=None, stream=sys.stdout))
    else:
        raise SystemExit(f"expected a {expected.__name__}")


with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], dtype=DataType.Float)
    bias = fd.define_tensor(shape=[-1, -1], dtype=DataType.BFloat16)
    fd.add_output(fd.ops.add(x, bias))

with FusionDefinition() as complex_erf:
    z = complex_erf.define_tensor(shape=[-1], dtype=DataType.ComplexFloat)
    complex_erf.add_output(complex_erf.ops.erf(z))

ones = np.ones((2, 2), "float32")
inputs = [ones, ones.astype(ml_dtypes.bfloat16)]

with showing("float32 is passed for a bfloat16 input", errbridge.DTypeError):
    fd.execute([ones, ones])

with showing("The schedule asks for too large a block", errbridge.SchedulingError):
    fd.check(inputs, target="A100", schedule=Schedule(block=2048))

with showing("The back end has no kernel for an operation", errbridge.LoweringError):
    complex_erf.execute([np.ones(2, "complex64")])

with showing("The device is too old for a dtype", errbridge.DeviceCapabilityError):
    fd.check(inputs, target="V100")

print("\n# The corrected call\n")
print(fd.execute(inputs)[0])
