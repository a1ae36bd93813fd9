// A value, or the status that says why there is none.
#pragma once

#include <errbridge/core/exception.h>

#include <optional>

EB_NAMESPACE_BEGIN

template <class T>
class Result;

namespace detail {

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

// Whether a function that returns `T` can return an error.
template <class T>
inline constexpr bool is_fallible = std::is_same_v<T, Status> || is_result<T>;

}  // namespace detail

// It has no default, so `return {};` does not compile. A successful `Status` turns into an
// `InternalError`, since there is no value to go with it.
template <class T>
class EB_MUST_USE Result {
  static_assert(!std::is_void_v<T> && !std::is_same_v<T, Status>, "return a Status instead");
  static_assert(!std::is_reference_v<T>, "hold a pointer or a std::reference_wrapper instead");

 public:
  using value_type = T;

  EB_INLINE Result(Status status, SourceLocation where = SourceLocation::current())
      : status_(detail::failure(std::move(status), where)) {}

  template <class U = T,
            std::enable_if_t<!detail::is_fallible<std::decay_t<U>> && std::is_convertible_v<U&&, T>,
                             int> = 0>
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}

  template <class U,
            std::enable_if_t<!std::is_same_v<U, T> && std::is_convertible_v<U, T>, int> = 0>
  Result(Result<U> other) {
    if (other.ok()) {
      value_.emplace(*std::move(other));
    } else {
      status_ = std::move(other).status();
    }
  }

  // Without this, `return {};` would pick the constructor from a status.
  Result() = delete;

  [[nodiscard]] bool ok() const noexcept { return value_.has_value(); }
  const Status& status() const& noexcept { return status_; }
  Status status() && noexcept { return std::move(status_); }

  // Every way to the value throws `Exception` on failure. Built without exceptions, it prints the
  // error and terminates.
  template <bool Throws = EB_HAS_EXCEPTIONS>
  T& value() & {
    if (EB_UNLIKELY(!value_.has_value())) detail::throw_status<Throws>(status_);
    return *value_;
  }
  template <bool Throws = EB_HAS_EXCEPTIONS>
  const T& value() const& {
    if (EB_UNLIKELY(!value_.has_value())) detail::throw_status<Throws>(status_);
    return *value_;
  }
  // By value, so that `for (auto x : f().value())` does not dangle.
  template <bool Throws = EB_HAS_EXCEPTIONS>
  T value() && {
    return std::move(value<Throws>());
  }
  template <bool Throws = EB_HAS_EXCEPTIONS>
  T& operator*() & {
    return value<Throws>();
  }
  template <bool Throws = EB_HAS_EXCEPTIONS>
  const T& operator*() const& {
    return value<Throws>();
  }
  template <bool Throws = EB_HAS_EXCEPTIONS>
  T operator*() && {
    return std::move(value<Throws>());
  }
  template <bool Throws = EB_HAS_EXCEPTIONS>
  T* operator->() {
    return __builtin_addressof(value<Throws>());
  }
  template <bool Throws = EB_HAS_EXCEPTIONS>
  const T* operator->() const {
    return __builtin_addressof(value<Throws>());
  }

  // As `Status::with_context`. A value passes through.
  template <class... Parts>
  Result with_context(const Parts&... parts) && {
    status_ = std::move(status_).with_context(parts...);
    return std::move(*this);
  }

  T value_or(T fallback) const& { return value_.value_or(std::move(fallback)); }
  T value_or(T fallback) && { return std::move(value_).value_or(std::move(fallback)); }

 private:
  Status status_;
  std::optional<T> value_;
};

EB_NAMESPACE_END
