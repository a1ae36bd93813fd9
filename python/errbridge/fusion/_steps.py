"""Runs a lowered program's steps in order, given a way to launch a kernel."""

from collections.abc import Callable
from typing import Any

from errbridge import errors, faults
from errbridge.fusion import _failures
from errbridge.fusion._kernels import Lowered
from errbridge.fusion._libraries import Library
from errbridge.tensor import TensorInfo

#: Launches the kernel of one step. A parameter is an address, or the bytes of a value.
Launch = Callable[[int, list[int | bytes]], None]


def run(lowered: Lowered, arguments: list[Any], library: Library, launch: Launch) -> list[Any]:
    """`arguments` is an array or the bytes of a value for each input. Returns the outputs."""
    prepared = lowered.prepared
    buffers, aliases = prepared.buffers(), prepared.aliases()
    arrays = dict(enumerate(arguments))

    def raise_if_device(failure: Exception, index: int) -> None:
        if _failures.is_out_of_memory(failure):
            prepared.raise_out_of_memory(index)
        _failures.raise_if_cuda(failure)

    def array(index: int) -> Any:
        if index not in arrays:
            try:
                arrays[index] = library.empty(*buffers[index][0])
            except (MemoryError, RuntimeError) as failure:
                raise_if_device(failure, index)
                raise
        return arrays[index]

    def parameter(value: Any) -> int | bytes:
        return value if isinstance(value, bytes) else TensorInfo.of(value).address

    outputs = [array(len(arguments) + index) for index in range(len(aliases))]
    for number, step in enumerate(lowered.steps):
        if "source" not in step:
            left, right = ((array(step[side][0]), *step[side][1:]) for side in ("left", "right"))
            result = array(step["result"])
            try:
                library.matmul(left, right, result)
            except (MemoryError, RuntimeError) as failure:
                raise_if_device(failure, step["result"])
                raise errors.matmul_failed("matmul", buffers[step["result"]][0][2]) from failure
            del left, right, result  # Or they would outlive their last step.
        elif not step["can_fault"]:
            launch(number, [parameter(array(index)) for index in step["buffers"]])
        else:
            sink = library.empty((faults.SINK_BYTES // 8,), None, "int64")
            sink[...] = 0
            launch(number, [parameter(value) for value in (*map(array, step["buffers"]), sink)])
            prepared.check_sink(number, sink.tolist())  # This waits for the kernel.
        for index in [index for index in arrays if buffers[index][1] == number]:
            del arrays[index]
    for output, alias in zip(outputs, aliases, strict=True):
        if alias is not None:
            library.write(arguments[alias], output)
    return [output for output, alias in zip(outputs, aliases, strict=True) if alias is None]
