// Integer operations that GCC and Clang have built in, and standard C++ for other compilers.
// The tests define EB_DETAIL_PORTABLE to run the standard C++ under GCC.
#pragma once

#include <errbridge/core/config.h>

#include <cstdint>

EB_NAMESPACE_BEGIN
namespace detail {

// Each of these two stores the low 64 bits of its answer, whether or not the rest is lost.
EB_INLINE bool add_overflows(std::int64_t a, std::int64_t b, std::int64_t* sum) noexcept {
#if defined(__GNUC__) && !defined(EB_DETAIL_PORTABLE)
  return __builtin_add_overflow(a, b, sum);
#else
  *sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  return (a < 0) == (b < 0) && (*sum < 0) != (a < 0);
#endif
}

EB_INLINE bool mul_overflows(std::int64_t a, std::int64_t b, std::int64_t* product) noexcept {
#if defined(__GNUC__) && !defined(EB_DETAIL_PORTABLE)
  return __builtin_mul_overflow(a, b, product);
#else
  *product =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  if (a == -1) return b == INT64_MIN;  // The division below would itself overflow.
  return a != 0 && *product / a != b;
#endif
}

// The index of the lowest bit that is set. `bits` must not be 0.
EB_INLINE int lowest_bit(std::uint64_t bits) noexcept {
#if defined(__GNUC__) && !defined(EB_DETAIL_PORTABLE)
  return __builtin_ctzll(bits);
#else
  int index = 0;
  for (; (bits & 1) == 0; bits >>= 1) ++index;
  return index;
#endif
}

}  // namespace detail
EB_NAMESPACE_END
