// Handlers for JAX's foreign function interface.
#include <errbridge/jax.h>

#include <thread>

#include "stories.h"

namespace ffi = xla::ffi;

namespace {

eb::Status copy(ffi::Buffer<ffi::F32> x, std::string_view story, std::int64_t number,
                ffi::ResultBuffer<ffi::F32> y) {
  if (story == "thrown") EB_THROW_IF_ERROR(stories::tell("uneven", number));
  if (story == "standard") throw std::invalid_argument("no such mode");
  if (story == "slow") {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    story = "uneven";
  }
  EB_RETURN_IF_ERROR(stories::tell(story, number));
  std::copy_n(x.typed_data(), x.element_count(), y->typed_data());
  return {};
}

}  // namespace

#pragma GCC visibility push(default)
XLA_FFI_DEFINE_HANDLER_SYMBOL(Copy, eb::jax::kernel<&copy>,
                              ffi::Ffi::Bind()
                                  .Arg<ffi::Buffer<ffi::F32>>()
                                  .Attr<std::string_view>("story")
                                  .Attr<std::int64_t>("number")
                                  .Ret<ffi::Buffer<ffi::F32>>());
#pragma GCC visibility pop
