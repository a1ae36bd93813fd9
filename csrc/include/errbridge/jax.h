// Statuses from a handler of JAX's foreign function interface. It needs no Python.
//
//   eb::Status scale(ffi::Buffer<ffi::F32> x, ffi::ResultBuffer<ffi::F32> y);
//   XLA_FFI_DEFINE_HANDLER_SYMBOL(Scale, eb::jax::kernel<&scale>, ffi::Ffi::Bind()...);
//
// XLA carries only a code and text. The text is the plain report, and `errbridge.diagnose` gives
// the typed error back.
#pragma once

#include <errbridge/capture.h>
#include <errbridge/ticket.h>
#include <xla/ffi/api/ffi.h>

EB_NAMESPACE_BEGIN
namespace detail {

inline ::xla::ffi::ErrorCode xla_code(Kind kind) noexcept {
  using Code = ::xla::ffi::ErrorCode;
  switch (kind) {
    case Kind::Validation:
    case Kind::DType:
    case Kind::Shape:
    case Kind::Layout:
    case Kind::Sharding:
    case Kind::DevicePlacement:
      return Code::kInvalidArgument;
    case Kind::OutOfMemory:
      return Code::kResourceExhausted;
    case Kind::Internal:
      return Code::kInternal;
    default:
      return Code::kUnknown;
  }
}

template <auto Function, class... Parameters>
::xla::ffi::Error call_for_xla(Parameters... arguments) {
  const Status status = capture([&] { return Function(std::forward<Parameters>(arguments)...); });
  if (status.ok()) return ::xla::ffi::Error::Success();
  return {xla_code(status.kind()), report_with_ticket(status)};
}

template <auto Function, class Returned, class... Parameters>
constexpr auto xla_kernel(Returned (* /*function*/)(Parameters...)) {
  static_assert(std::is_same_v<Returned, Status> || std::is_void_v<Returned>,
                "a handler writes its results to buffers, so return a Status or nothing");
  return &call_for_xla<Function, Parameters...>;
}

}  // namespace detail

namespace jax {

// A function that takes what `Function` takes, and gives XLA the error that it returns or throws.
// Exceptions of other types are treated as `capture` treats them.
template <auto Function>
inline constexpr auto& kernel = *detail::xla_kernel<Function>(Function);

}  // namespace jax
EB_NAMESPACE_END
