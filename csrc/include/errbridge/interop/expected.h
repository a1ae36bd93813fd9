// Statuses to and from `std::expected`, which needs C++23. Its error is a `Status`, or any type
// with `StatusTraits`.
#pragma once

#include <errbridge/errbridge.h>

#include <expected>

EB_NAMESPACE_BEGIN

template <class T, class E>
struct StatusTraits<std::expected<T, E>> {
  static Status to_status(const std::expected<T, E>& expected, SourceLocation where) {
    if (expected.has_value()) return {};
    return detail::failure(::errbridge::to_status(expected.error(), where), where);
  }
};

template <class T>
std::expected<T, Status> to_expected(Result<T> result) {
  if (!result.ok()) return std::unexpected(std::move(result).status());
  return *std::move(result);
}

inline std::expected<void, Status> to_expected(Status status) {
  if (!status.ok()) return std::unexpected(std::move(status));
  return {};
}

EB_NAMESPACE_END
