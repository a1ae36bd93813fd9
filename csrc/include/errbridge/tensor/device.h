// Where a tensor's memory is.
#pragma once

#include <errbridge/tensor/dtype.h>

EB_TENSOR_BEGIN

// The numbers are DLPack's, and its others are valid too. `Meta` is for tensors with no memory.
// NOLINTNEXTLINE(performance-enum-size)
enum class DeviceType : std::int32_t { Meta = 0, Cpu = 1, Cuda = 2, Mps = 8, Rocm = 10, Xpu = 14 };

struct Device {
  DeviceType type = DeviceType::Cpu;
  int index = 0;  // In a `Spec`, `kAny` accepts every device of the type.

  static constexpr int kAny = -1;

  // Where a tracer is. It will be placed later, so it suits any device.
  static constexpr Device unplaced() noexcept { return {DeviceType::Meta, kAny}; }

  constexpr bool is_host() const noexcept { return type == DeviceType::Cpu; }
  constexpr bool accepts(Device other) const noexcept {
    return type == other.type && (index == kAny || index == other.index);
  }
  friend constexpr bool operator==(Device a, Device b) noexcept {
    return a.type == b.type && a.index == b.index;
  }
  friend constexpr bool operator!=(Device a, Device b) noexcept { return !(a == b); }
};

namespace detail {

inline constexpr std::string_view kDeviceNames[] = {
    "meta", "cpu", "cuda", "", "opencl", "",       "",        "vulkan", "mps", "vpi",
    "rocm", "",    "ext",  "", "xpu",    "webgpu", "hexagon", "maia",   "trn"};

}  // namespace detail

inline std::string device_name(DeviceType type) {
  const auto index = static_cast<std::size_t>(type);
  const bool named =
      index < std::size(detail::kDeviceNames) && !detail::kDeviceNames[index].empty();
  return named ? std::string(detail::kDeviceNames[index])
               : "device type " + std::to_string(static_cast<int>(type));
}

inline std::string device_name(Device device) {
  const bool bare = device.type <= DeviceType::Cpu || device.index == Device::kAny;
  return bare ? device_name(device.type)
              : device_name(device.type) + ":" + std::to_string(device.index);
}

// "cpu", "cuda:1", or "cuda", whose index is then `unnumbered`.
inline Result<Device> parse_device(std::string_view text, int unnumbered = 0) {
  const std::string_view name = text.substr(0, text.find(':'));
  const char* end = text.data() + text.size();
  int index = unnumbered;
  bool valid = !name.empty();
  if (name.size() < text.size()) {
    const auto read = std::from_chars(text.data() + name.size() + 1, end, index);
    valid = valid && read.ec == std::errc() && read.ptr == end && index >= 0;
  }
  for (std::size_t i = 0; valid && i < std::size(detail::kDeviceNames); ++i) {
    if (detail::kDeviceNames[i] == name)
      return Device{static_cast<DeviceType>(i), i < 2 ? 0 : index};
  }
  return errors::unknown_device(text);
}

EB_TENSOR_END
