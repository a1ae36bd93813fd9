// Checking and propagating. A status or a context is evaluated on failure only.
#pragma once

#include <errbridge/core/result.h>

// EB_RETURN_IF_ERROR(expression [, context parts...])
// Returns the error of a `Status`, a `Result` or any type with `StatusTraits`.
#define EB_RETURN_IF_ERROR(...) EB_DETAIL_ON_ERROR(return, __VA_ARGS__)

// EB_THROW_IF_ERROR(expression [, context parts...])
#define EB_THROW_IF_ERROR(...) EB_DETAIL_ON_ERROR(::errbridge::detail::throw_status, __VA_ARGS__)

// EB_ASSIGN_OR_RETURN(declaration or variable, expression [, context parts...])
// It is several statements, so under an `if` it needs braces.
#define EB_ASSIGN_OR_RETURN(target, ...) \
  EB_DETAIL_ASSIGN(EB_DETAIL_JOIN(eb_result_, __LINE__), target, __VA_ARGS__)

// EB_CHECK(condition, status)
#define EB_CHECK(condition, ...) EB_DETAIL_UNLESS(return, condition, __VA_ARGS__)

// EB_CHECK_OR_THROW(condition, status)
#define EB_CHECK_OR_THROW(condition, ...) \
  EB_DETAIL_UNLESS(::errbridge::detail::throw_status, condition, __VA_ARGS__)

// EB_ASSERT(condition [, message parts...])
// Returns an `InternalError`, in every build. It is for the library's bugs, never the user's.
#define EB_ASSERT(...) EB_DETAIL_ASSERT(EB_CHECK, __VA_ARGS__)

// EB_ASSERT_OR_THROW(condition [, message parts...])
#define EB_ASSERT_OR_THROW(...) EB_DETAIL_ASSERT(EB_CHECK_OR_THROW, __VA_ARGS__)

EB_NAMESPACE_BEGIN

// Specialise this to let `to_status` and the macros take another library's status type:
//
//   static Status to_status(const T& value, SourceLocation where);
//
// If `T` may hold a value, `EB_ASSIGN_OR_RETURN` takes it with `*`.
template <class T, class = void>
struct StatusTraits;

template <class T>
EB_INLINE Status to_status(T&& value,
                           [[maybe_unused]] SourceLocation where = SourceLocation::current()) {
  using Plain = std::decay_t<T>;
  if constexpr (std::is_same_v<Plain, Status>) {
    return std::forward<T>(value);
  } else if constexpr (detail::is_result<Plain>) {
    if (value.ok()) return {};
    return detail::failure(std::forward<T>(value).status(), where);
  } else {
    return StatusTraits<Plain>::to_status(value, where);
  }
}

// The same for a type that may hold a value, such as `absl::StatusOr` or `std::expected`.
template <class T>
auto to_result(T&& value, SourceLocation where = SourceLocation::current())
    -> Result<std::decay_t<decltype(*std::forward<T>(value))>> {
  Status status = ::errbridge::to_status(value, where);
  if (!status.ok()) return status;
  return *std::forward<T>(value);
}

namespace detail {

// The status of `value`, with `where` as its latest frame. A `Result` keeps its value.
template <class T>
EB_INLINE Status passing(T&& value, SourceLocation where) {
  Status status = ::errbridge::to_status(std::forward<T>(value), where);
  if constexpr (is_fallible<std::decay_t<T>>) {
    if (EB_UNLIKELY(!status.ok())) add_frame(status, where);
  }
  return status;
}

inline Status&& in_context(Status& status, EndOfParts /*end*/) noexcept {
  return std::move(status);
}
template <class... Parts>
EB_NOINLINE Status in_context(Status& status, const Parts&... parts) {
  return std::move(status).with_context(parts...);
}

// The status of a failed check. One made by another function gains the check's place as a frame.
EB_LAZY EB_NOINLINE Status checked(Status status, SourceLocation where) {
  status = failure(std::move(status), where);
  const Record& record = *Access::record(status);
  const char* origin = record.frames[0].function;
  const bool is_here = record.frame_count == 1 &&
                       (origin == where.function || std::string_view(origin) == where.function);
  if (!is_here) add_frame(status, where);
  return status;
}

template <class... Parts>
EB_NOINLINE Status assertion(SourceLocation where, const char* condition, const Parts&... parts) {
  Values values = to_values(parts...);
  if (values.empty()) values = to_values("an internal check failed");
  return make_status(entry_of(Kind::Internal), where, std::move(values))
      .with_context("while checking that `", condition, "`")
      .with_help("this is a bug in the library, not in your program: report it to its authors");
}

}  // namespace detail
EB_NAMESPACE_END

// C++17 has no __VA_OPT__, so the arguments are split after a marker is added at their end.
#define EB_DETAIL_EXPAND(x) x
#define EB_DETAIL_PASTE(a, b) a##b
#define EB_DETAIL_JOIN(a, b) EB_DETAIL_PASTE(a, b)
#define EB_DETAIL_HEAD(first, ...) first
#define EB_DETAIL_HEAD_TEXT(first, ...) #first
#define EB_DETAIL_TAIL(first, ...) __VA_ARGS__
#define EB_DETAIL_SPLIT(part, ...) \
  EB_DETAIL_EXPAND(part(__VA_ARGS__, ::errbridge::detail::EndOfParts{}))
#define EB_DETAIL_HERE ::errbridge::SourceLocation::current()

#define EB_DETAIL_LEAVE_IF_FAILED(leave, source, ...)                                       \
  do {                                                                                      \
    ::errbridge::Status eb_status = ::errbridge::detail::passing(source, EB_DETAIL_HERE);   \
    if (EB_UNLIKELY(!eb_status.ok())) {                                                     \
      leave(::errbridge::detail::in_context(eb_status,                                      \
                                            EB_DETAIL_SPLIT(EB_DETAIL_TAIL, __VA_ARGS__))); \
    }                                                                                       \
  } while (false)

#define EB_DETAIL_ON_ERROR(leave, ...) \
  EB_DETAIL_LEAVE_IF_FAILED(leave, (EB_DETAIL_SPLIT(EB_DETAIL_HEAD, __VA_ARGS__)), __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-use-after-move): only a failure is moved from
#define EB_DETAIL_ASSIGN(result, target, ...)                        \
  auto result = (EB_DETAIL_SPLIT(EB_DETAIL_HEAD, __VA_ARGS__));      \
  EB_DETAIL_LEAVE_IF_FAILED(return, std::move(result), __VA_ARGS__); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses, bugprone-use-after-move)

#define EB_DETAIL_UNLESS(leave, condition, ...)                                                 \
  do {                                                                                          \
    if (EB_UNLIKELY(!(condition))) {                                                            \
      leave(::errbridge::detail::checked(::errbridge::to_status(__VA_ARGS__), EB_DETAIL_HERE)); \
    }                                                                                           \
  } while (false)

#define EB_DETAIL_ASSERT(check, ...)                                                      \
  check(EB_DETAIL_SPLIT(EB_DETAIL_HEAD, __VA_ARGS__),                                     \
        ::errbridge::detail::assertion(EB_DETAIL_HERE,                                    \
                                       EB_DETAIL_SPLIT(EB_DETAIL_HEAD_TEXT, __VA_ARGS__), \
                                       EB_DETAIL_SPLIT(EB_DETAIL_TAIL, __VA_ARGS__)))
