// The standard C++ of core/intrinsics.h gives the answers of the built-ins that it replaces.
#define EB_DETAIL_PORTABLE
#include <errbridge/core/intrinsics.h>

#include <random>
#include <vector>

#include "../support/check.h"

namespace {

// Each power of two and its neighbours, the roots of the limits, and numbers of every length.
std::vector<std::int64_t> samples() {
  std::mt19937_64 random(0);
  std::vector<std::uint64_t> magnitudes = {3037000499, 3037000500, INT64_MAX / 3};
  for (int bit = 0; bit < 64; ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    magnitudes.insert(magnitudes.end(), {power - 1, power, power + 1});
    for (int i = 0; i < 4; ++i) magnitudes.push_back(random() >> bit);
  }
  std::vector<std::int64_t> all;
  for (const std::uint64_t magnitude : magnitudes) {
    all.push_back(static_cast<std::int64_t>(magnitude));
    all.push_back(static_cast<std::int64_t>(-magnitude));
  }
  return all;
}

}  // namespace

CASE(sums_and_products) {
  const std::vector<std::int64_t> all = samples();
  for (const std::int64_t a : all) {
    for (const std::int64_t b : all) {
      std::int64_t ours = 0, theirs = 0;
      CHECK_EQ(errbridge::detail::add_overflows(a, b, &ours),
               __builtin_add_overflow(a, b, &theirs));
      CHECK_EQ(ours, theirs);
      CHECK_EQ(errbridge::detail::mul_overflows(a, b, &ours),
               __builtin_mul_overflow(a, b, &theirs));
      CHECK_EQ(ours, theirs);
    }
  }
}

CASE(lowest_bits) {
  for (const std::int64_t sample : samples()) {
    const auto bits = static_cast<std::uint64_t>(sample);
    if (bits != 0) CHECK_EQ(errbridge::detail::lowest_bit(bits), __builtin_ctzll(bits));
  }
}
