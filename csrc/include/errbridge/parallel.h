// Errors from a parallel loop.
#pragma once

#include <errbridge/errbridge.h>

#include <atomic>
#include <map>
#include <mutex>

EB_NAMESPACE_BEGIN

// Gathers errors from any number of threads, and gives them in the order of a serial run.
//
//   Collector errors;
//   #pragma omp parallel for
//   for (int i = 0; i < n; ++i) errors.add(i, process(i));
//   return errors.status();
//
// If the body may throw, add `capture([&] { ... })`.
class Collector {
 public:
  // A success takes no lock. It never throws: there is nobody to catch in a parallel region.
  void add(std::int64_t index, Status status) noexcept {
    if (status.ok()) return;
    failed_.store(true, std::memory_order_relaxed);
    const std::lock_guard<std::mutex> lock(mutex_);
#if EB_HAS_EXCEPTIONS
    try {
#endif
      errors_.emplace(index, status);
#if EB_HAS_EXCEPTIONS
    } catch (const std::bad_alloc&) {
      ++lost_;
    }
#endif
  }

  // Whether any item has failed so far, for loops that would rather stop early.
  [[nodiscard]] bool failed() const noexcept { return failed_.load(std::memory_order_relaxed); }

  // Success, or the error of the lowest index with the rest as `related`.
  Status status() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    ErrorList errors;
    for (const auto& indexed : errors_) errors.add(indexed.second);
    if (lost_ > 0) {
      errors.add(error(Kind::OutOfMemory, "could not allocate memory to keep ", lost_,
                       " of the loop's errors"));
    }
    return errors.status();
  }

 private:
  mutable std::mutex mutex_;
  std::multimap<std::int64_t, Status> errors_;
  std::size_t lost_ = 0;
  std::atomic<bool> failed_{false};
};

EB_NAMESPACE_END
