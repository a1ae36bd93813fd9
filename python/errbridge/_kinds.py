"""The built-in classes as data, for the code that cannot use the classes themselves."""

#: Class name -> (enumerator of `errbridge::Kind`, code of a free-text error, names of the bases).
KINDS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "Error": ("Generic", "errbridge.error", ("RuntimeError",)),
    "ValidationError": ("Validation", "errbridge.validation", ("Error", "ValueError")),
    "DTypeError": ("DType", "errbridge.dtype", ("ValidationError",)),
    "ShapeError": ("Shape", "errbridge.shape", ("ValidationError",)),
    "LayoutError": ("Layout", "errbridge.layout", ("ValidationError",)),
    "ShardingError": ("Sharding", "errbridge.sharding", ("ValidationError",)),
    "DevicePlacementError": ("DevicePlacement", "errbridge.device_placement", ("ValidationError",)),
    "DeviceCapabilityError": ("DeviceCapability", "errbridge.device_capability", ("Error",)),
    "SchedulingError": ("Scheduling", "errbridge.scheduling", ("Error",)),
    "LoweringError": ("Lowering", "errbridge.lowering", ("Error",)),
    "DispatchError": ("Dispatch", "errbridge.dispatch", ("Error",)),
    "OutOfMemoryError": ("OutOfMemory", "errbridge.out_of_memory", ("Error", "MemoryError")),
    "ExecutionError": ("Execution", "errbridge.execution", ("Error",)),
    "NativeCrashError": ("NativeCrash", "errbridge.native_crash", ("ExecutionError",)),
    "WorkerTimeoutError": ("WorkerTimeout", "errbridge.worker_timeout", ("ExecutionError",)),
    "InternalError": ("Internal", "errbridge.internal", ("Error",)),
}
