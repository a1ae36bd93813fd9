"""The built-in classes. One exists only where a caller would act differently.

None derives from `TypeError`: PyTorch's operators swallow one, and `a == b` then answers silently.
"""

from errbridge._error import Error


class ValidationError(Error, ValueError):
    """A program or one of its inputs is not valid. Fix it."""

    __module__ = "errbridge"


class DTypeError(ValidationError):
    """A tensor has the wrong dtype. Convert it."""

    __module__ = "errbridge"


class ShapeError(ValidationError):
    """A tensor has the wrong rank or size. Reshape it."""

    __module__ = "errbridge"


class LayoutError(ValidationError):
    """A tensor's strides, alignment or access rights do not suit. Copy it."""

    __module__ = "errbridge"


class ShardingError(ValidationError):
    """A tensor is split over devices in a way that does not suit. Reshard it."""

    __module__ = "errbridge"


class DevicePlacementError(ValidationError):
    """A tensor is on the wrong device. Move it."""

    __module__ = "errbridge"


class DeviceCapabilityError(Error):
    """The device lacks something. Use another dtype, device, driver or toolkit."""

    __module__ = "errbridge"


class SchedulingError(Error):
    """A schedule or launch shape cannot be honoured. Try another."""

    __module__ = "errbridge"


class LoweringError(Error):
    """This back end lacks the operation or the kernel. Fall back to another."""

    __module__ = "errbridge"


class DispatchError(Error):
    """A kernel is registered or built wrongly. Fix the registration or the build."""

    __module__ = "errbridge"


class OutOfMemoryError(Error, MemoryError):
    """Memory could not be allocated. Retry smaller."""

    __module__ = "errbridge"


class ExecutionError(Error):
    """A valid program failed as it ran. Read the cause, and restart the process if `fatal`."""

    __module__ = "errbridge"


class NativeCrashError(ExecutionError):
    """A worker process died. This one can carry on."""

    __module__ = "errbridge"


class WorkerTimeoutError(ExecutionError):
    """A worker process did not answer in time, and was stopped. This one can carry on."""

    __module__ = "errbridge"


class InternalError(Error):
    """A library broke one of its own rules. Report it as a bug."""

    __module__ = "errbridge"
