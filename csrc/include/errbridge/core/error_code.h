// The errno behind a `std::error_code`.
#pragma once

#include <errbridge/core/config.h>

#include <system_error>

EB_NAMESPACE_BEGIN
namespace detail {

// 0 if the code stands for no errno.
inline int errno_of(const std::error_code& code) noexcept {
  const std::error_condition portable = code.default_error_condition();
  return portable.category() == std::generic_category() ? portable.value() : 0;
}

}  // namespace detail
EB_NAMESPACE_END
