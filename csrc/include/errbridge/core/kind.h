// What an error is: its kind, and its entry in a catalog.
#pragma once

#include <errbridge/core/config.h>

#include <cstdint>

EB_NAMESPACE_BEGIN

// `Kind::X` selects the Python class `XError`, and `Kind::Generic` their base, `Error`.
enum class Kind : std::uint8_t {
  Ok,
  Generic,
  Validation,
  DType,
  Shape,
  Layout,
  Sharding,
  DevicePlacement,
  DeviceCapability,
  Scheduling,
  Lowering,
  Dispatch,
  OutOfMemory,
  Execution,
  NativeCrash,
  WorkerTimeout,
  Internal,
};

// One error of a catalog. Generated code gives it static storage, and statuses point to it.
struct Entry {
  const char* code;
  Kind kind;
  const char* python_module;
  const char* class_name;
  const char* message = nullptr;  // A template over the fields; null for free text.
  const char* help = "";
  const char* field_names = "";  // Separated by spaces.
  const char* docs_url = "";
  bool fatal = false;
};

namespace detail {

// The entry that a free-text error of this kind has. Asking for an error of no kind is a bug.
inline const Entry& entry_of(Kind kind) noexcept {
  static constexpr Entry entries[] = {
      {"errbridge.error", Kind::Generic, "errbridge", "Error"},
      {"errbridge.validation", Kind::Validation, "errbridge", "ValidationError"},
      {"errbridge.dtype", Kind::DType, "errbridge", "DTypeError"},
      {"errbridge.shape", Kind::Shape, "errbridge", "ShapeError"},
      {"errbridge.layout", Kind::Layout, "errbridge", "LayoutError"},
      {"errbridge.sharding", Kind::Sharding, "errbridge", "ShardingError"},
      {"errbridge.device_placement", Kind::DevicePlacement, "errbridge", "DevicePlacementError"},
      {"errbridge.device_capability", Kind::DeviceCapability, "errbridge", "DeviceCapabilityError"},
      {"errbridge.scheduling", Kind::Scheduling, "errbridge", "SchedulingError"},
      {"errbridge.lowering", Kind::Lowering, "errbridge", "LoweringError"},
      {"errbridge.dispatch", Kind::Dispatch, "errbridge", "DispatchError"},
      {"errbridge.out_of_memory", Kind::OutOfMemory, "errbridge", "OutOfMemoryError"},
      {"errbridge.execution", Kind::Execution, "errbridge", "ExecutionError"},
      {"errbridge.native_crash", Kind::NativeCrash, "errbridge", "NativeCrashError"},
      {"errbridge.worker_timeout", Kind::WorkerTimeout, "errbridge", "WorkerTimeoutError"},
      {"errbridge.internal", Kind::Internal, "errbridge", "InternalError"},
  };
  if (kind == Kind::Ok || kind > Kind::Internal) kind = Kind::Internal;
  return entries[static_cast<int>(kind) - 1];
}

}  // namespace detail
EB_NAMESPACE_END
