// Gathers the independent errors of one pass.
#pragma once

#include <errbridge/core/status.h>

EB_NAMESPACE_BEGIN

// Allocates nothing until an error is added. For several threads, see `Collector` in parallel.h.
class ErrorList {
 public:
  // Ignores a success, and takes a status's related errors as errors of its own.
  EB_LAZY void add(Status status) {
    if (EB_UNLIKELY(!status.ok())) joined_ = joined_.with_related(std::move(status));
  }

  [[nodiscard]] bool empty() const noexcept { return joined_.ok(); }
  std::size_t size() const noexcept {
    return empty() ? 0 : 1 + detail::Access::record(joined_)->related;
  }

  // Success, or the first error with the rest as `related`. An `InternalError` comes first.
  Status status() const noexcept { return joined_; }

 private:
  Status joined_;
};

EB_NAMESPACE_END
