// Breadcrumbs say what native code was doing when its process died.
//
//   EB_BREADCRUMB("copying input ", name, " of ", size, " bytes");
//
// marks the rest of the enclosing scope. If a worker of `errbridge.Isolate` dies or times out
// there, its caller's error says: copying input `image` of 4096 bytes.
//
// String literals, characters, numbers and the first part print as they are. Any other string is a
// name, and prints in backticks. The parts are copied, so temporaries are fine. They are evaluated
// only inside a worker, or after `errbridge.install()`: elsewhere a breadcrumb is one load and one
// branch.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include <errbridge/core/trail.h>

#define EB_BREADCRUMB(...) EB_DETAIL_BREADCRUMB_AT(__COUNTER__, __VA_ARGS__)

#define EB_DETAIL_BREADCRUMB_AT(id, ...) EB_DETAIL_BREADCRUMB_NAMED(id, __VA_ARGS__)
#define EB_DETAIL_BREADCRUMB_NAMED(id, ...)              \
  const ::errbridge::trail_v1::Scope eb_breadcrumb_##id; \
  eb_breadcrumb_##id.recording() ? eb_breadcrumb_##id.write(__VA_ARGS__) : void()

namespace errbridge::trail_v1 {

// One part of a breadcrumb. It is stored as its tag, its size in one byte, and its bytes.
template <class Value>
struct Part {
  Tag tag;
  Value value;

  std::size_t size() const { return sizeof value; }
  const void* data() const { return &value; }
};

template <>
struct Part<std::string_view> {
  Tag tag;
  std::string_view value;

  std::size_t size() const { return value.size() < kMaxPart ? value.size() : kMaxPart; }
  const void* data() const { return value.empty() ? "" : value.data(); }
};

template <class T>
auto to_part(T& value) {
  using Plain = std::remove_cv_t<T>;
  using Text = Part<std::string_view>;
  if constexpr (std::is_array_v<T>) {
    const char* end = std::char_traits<char>::find(value, std::extent_v<T>, '\0');
    const std::size_t size = end ? static_cast<std::size_t>(end - value) : std::extent_v<T>;
    return Text{std::is_const_v<T> ? Tag::Text : Tag::Name, {value, size}};
  } else if constexpr (std::is_convertible_v<T&, const char*>) {
    const char* text = value;
    return text ? Text{Tag::Name, text} : Text{Tag::Text, "(null)"};
  } else if constexpr (std::is_convertible_v<T&, std::string_view>) {
    return Text{Tag::Name, value};
  } else if constexpr (std::is_same_v<Plain, bool>) {
    return Text{Tag::Text, value ? "true" : "false"};
  } else if constexpr (std::is_same_v<Plain, char>) {
    return Part<char>{Tag::Text, value};
  } else if constexpr (std::is_floating_point_v<T>) {
    return Part<double>{Tag::Float, static_cast<double>(value)};
  } else if constexpr (std::is_unsigned_v<T>) {
    return Part<std::uint64_t>{Tag::Unsigned, value};
  } else {
    static_assert(std::is_integral_v<T>, "EB_BREADCRUMB takes strings and numbers only");
    return Part<std::int64_t>{Tag::Signed, value};
  }
}

// Keeps one breadcrumb on this thread's trail for as long as it lives.
class Scope {
 public:
  Scope() noexcept : trail_(this_thread_trail()) {
    if (trail_) outer_ = trail_->top.load(std::memory_order_relaxed);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (trail_) publish(outer_);
  }

  bool recording() const noexcept { return trail_ != nullptr; }

  template <class... Values>
  void write(Values&&... values) const noexcept {
    store(to_part(values)...);
  }

 private:
  template <class... Parts>
  void store(const Parts&... parts) const noexcept {
    // After one drop `outer_` is past any offset, so every deeper breadcrumb is counted as well.
    const std::uint64_t end = outer_ + ((2 + parts.size()) + ... + 1);
    if (end > sizeof trail_->bytes) return publish(outer_ + kOneDropped);
    unsigned char* out = trail_->bytes + outer_;
    *out++ = static_cast<unsigned char>(Tag::Begin);
    ((out = append(out, parts)), ...);
    publish(end);
  }

  template <class Value>
  static unsigned char* append(unsigned char* out, const Part<Value>& part) noexcept {
    const std::size_t size = part.size();
    out[0] = static_cast<unsigned char>(part.tag);
    out[1] = static_cast<unsigned char>(size);
    std::memcpy(out + 2, part.data(), size);
    return out + 2 + size;
  }

  // The fences cost nothing at run time. They keep the compiler from moving an access that may
  // fault out of the scope, and from publishing bytes that it has not written yet.
  void publish(std::uint64_t top) const noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    trail_->top.store(top, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  Trail* trail_;
  std::uint64_t outer_ = 0;
};

}  // namespace errbridge::trail_v1
