"""Launches kernels through cuda-core, on the caller's current PyTorch stream."""

import contextlib
import importlib.util
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from errbridge import _core, errors
from errbridge.fusion import _libraries, _nvrtc, _steps
from errbridge.fusion._kernels import Lowered
from errbridge.tensor import Target, _driver, check_driver

KEPT_PROGRAMS = 64

# cuda-core passes a NumPy scalar by its bytes, so any type of the right size will do.
_CARRIERS = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64", 16: "complex128"}


class Loaded(NamedTuple):
    lowered: Lowered
    kernels: dict[int, Any]  # By step.


class Launcher:
    def __init__(
        self, device: str, library: _libraries.Library, inputs: tuple[object, ...]
    ) -> None:
        kind, _, index = device.partition(":")
        arrays = [given for given in inputs if hasattr(given, "shape") and len(given.shape) > 0]
        foreign = [a for a in arrays if not isinstance(_libraries.of((a,)), _libraries.Torch)]
        if kind != "cuda" or foreign or importlib.util.find_spec("torch") is None:
            raise errors.no_back_end(
                device, type(foreign[0]).__module__ if foreign else library.name
            )
        self._driver = _driver.load()
        try:
            import cuda.core
        except ImportError as missing:
            raise errors.cuda_extra_missing("cuda-core") from missing
        import torch

        self._core: Any = cuda.core
        self._torch: Any = torch
        self._device = device
        self._index = int(index)

    def target(self) -> Target:
        return Target.current(self._index)

    @contextlib.contextmanager
    def _on_device(self) -> Iterator[None]:
        """PyTorch restores the caller's device afterwards. CUDA's errors become typed ones."""
        try:
            with self._torch.cuda.device(self._index):
                self._core.Device(self._index).set_current()
                yield
        except Exception as failure:
            named = re.match(r"CUDA_ERROR_\w+", str(failure))
            if named and hasattr(self._driver.CUresult, named[0]):
                _core.check_cuda(int(getattr(self._driver.CUresult, named[0])), named[0])
            raise

    def load(self, lowered: Lowered) -> Loaded:
        version = _driver.checked(self._driver.cuDriverGetVersion())
        check_driver((version // 1000, version % 1000 // 10), _nvrtc.load()[1])
        numbers = [number for number, step in enumerate(lowered.steps) if "source" in step]
        loaded = Loaded(lowered, {})
        attribute = (
            self._driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        )
        with self._on_device():
            for number, kernel in zip(numbers, _nvrtc.compile_kernels(lowered), strict=True):
                function = self._core.ObjectCode.from_cubin(kernel.cubin).get_kernel(kernel.name)
                if kernel.shared_bytes > lowered.target.limits.static_shared_bytes:
                    arguments = attribute, kernel.shared_bytes, function.handle, self._index
                    _driver.checked(self._driver.cuKernelSetAttribute(*arguments))
                loaded.kernels[number] = function
        return loaded

    def run(self, loaded: Loaded, arguments: list[Any]) -> list[Any]:
        def launch(number: int, parameters: list[int | bytes]) -> None:
            step = loaded.lowered.steps[number]
            config = self._core.LaunchConfig(
                grid=step["grid"], block=step["block"], shmem_size=step["shared_bytes"]
            )
            values = [
                np.frombuffer(value, _CARRIERS[len(value)])[0]
                if isinstance(value, bytes)
                else value
                for value in parameters
            ]
            self._core.launch(stream, config, loaded.kernels[number], *values)

        with self._on_device():
            handle = self._torch.cuda.current_stream(self._index).cuda_stream
            stream = self._core.Stream.from_handle(handle)
            return _steps.run(loaded.lowered, arguments, _libraries.Torch(self._device), launch)
