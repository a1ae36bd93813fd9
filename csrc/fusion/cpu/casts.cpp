#include <bit>
#include <cmath>

#include "cpu/loops.h"

namespace errbridge::fusion::cpu {
namespace {

// What a small float does with its highest bit patterns, and so with a value that is too large.
enum class Top : uint8_t {
  Ieee,      // Infinities and NaNs.
  Nan,       // One NaN of each sign, and no infinity.
  ZeroNan,   // Negative zero is the only NaN.
  Saturate,  // Nothing but numbers.
};

template <class Storage, int Exponent, int Mantissa, int Bias, Top top>
struct Small {
  using Bits = Storage;
  using Wide = float;
  static constexpr uint32_t kSign = 1U << (Exponent + Mantissa);
  static constexpr uint32_t kInfinity = kSign - (1U << Mantissa);
  static constexpr uint32_t kLargest =
      top == Top::Ieee ? kInfinity - 1 : kSign - (top == Top::Nan ? 2 : 1);
  static constexpr int kDropped = 23 - Mantissa;
  static constexpr uint32_t kRebias = (127 - Bias) << 23;
  // Adding this float rounds a subnormal to the format's last place.
  static constexpr float kMagic = std::bit_cast<float>(kRebias + ((kDropped + 1) << 23));

  static float widen(Bits bits) {
    const uint32_t size = bits & (kSign - 1);
    float value = std::bit_cast<float>((size << kDropped) + kRebias);
    if (size >> Mantissa == 0)
      value = std::bit_cast<float>(std::bit_cast<uint32_t>(kMagic) + size) - kMagic;
    if (size > kLargest) value = top == Top::Ieee && size == kInfinity ? HUGE_VALF : NAN;
    if (top == Top::ZeroNan && bits == kSign) value = NAN;
    return (bits & kSign) != 0 ? -value : value;
  }

  // To nearest, and ties to even.
  static Bits narrow(float value) {
    const uint32_t sign = std::signbit(value) ? kSign : 0;
    const auto bits = std::bit_cast<uint32_t>(std::fabs(value));
    uint32_t size =
        (bits - kRebias + (1U << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
    if (bits < kRebias + (1U << 23)) {
      size = std::bit_cast<uint32_t>(std::fabs(value) + kMagic) - std::bit_cast<uint32_t>(kMagic);
    }
    if (size <= kLargest) return top == Top::ZeroNan && size == 0 ? 0 : sign | size;
    if (top == Top::ZeroNan) return kSign;
    if (top == Top::Saturate && std::isnan(value)) return kLargest;  // As on a GPU.
    return sign | (top == Top::Ieee && !std::isnan(value) ? kInfinity : kSign - 1);
  }
};

struct BFloat16 {
  using Bits = uint16_t;
  using Wide = float;
  static float widen(Bits bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
  static Bits narrow(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
};

// A bare power of two.
struct Scale {
  using Bits = uint8_t;
  using Wide = float;
  static float widen(Bits bits) { return bits == 255 ? NAN : std::ldexp(1.0F, bits - 127); }
  static Bits narrow(float value) {
    return arithmetic::NearestScale(std::bit_cast<uint32_t>(value));
  }
};

template <class Storage, class Compute>
struct Integer {
  using Bits = Storage;
  using Wide = Compute;
  static Wide widen(Bits bits) { return bits; }
  static Bits narrow(Wide value) { return static_cast<Bits>(value); }
};

template <class From, auto convert>
void convert_all(void* __restrict out, const void* a, const void* /*b*/, const void* /*c*/,
                 int64_t size) {
  using To = decltype(convert(From{}));
  for (int64_t i = 0; i < size; ++i) static_cast<To*>(out)[i] = convert(load<From>(a, i));
}

template <class Format>
Loop loop_of(bool widens) {
  return widens ? convert_all<typename Format::Bits, Format::widen>
                : convert_all<typename Format::Wide, Format::narrow>;
}

Loop narrow_loop(DType narrow, bool widens) {
  // clang-format off
  switch (narrow) {
    case DType::Int8:               return loop_of<Integer<int8_t, int32_t>>(widens);
    case DType::Int16:              return loop_of<Integer<int16_t, int32_t>>(widens);
    case DType::UInt8:              return loop_of<Integer<uint8_t, int32_t>>(widens);
    case DType::UInt16:             return loop_of<Integer<uint16_t, int32_t>>(widens);
    case DType::UInt32:             return loop_of<Integer<uint32_t, int64_t>>(widens);
    case DType::BFloat16:           return loop_of<BFloat16>(widens);
    case DType::Float8_e8m0fnu:     return loop_of<Scale>(widens);
    case DType::Half:               return loop_of<Small<uint16_t, 5, 10, 15, Top::Ieee>>(widens);
    case DType::Float8_e5m2:        return loop_of<Small<uint8_t, 5, 2, 15, Top::Ieee>>(widens);
    case DType::Float8_e4m3:        return loop_of<Small<uint8_t, 4, 3, 7, Top::Ieee>>(widens);
    case DType::Float8_e3m4:        return loop_of<Small<uint8_t, 3, 4, 3, Top::Ieee>>(widens);
    case DType::Float8_e4m3fn:      return loop_of<Small<uint8_t, 4, 3, 7, Top::Nan>>(widens);
    case DType::Float8_e4m3fnuz:    return loop_of<Small<uint8_t, 4, 3, 8, Top::ZeroNan>>(widens);
    case DType::Float8_e5m2fnuz:    return loop_of<Small<uint8_t, 5, 2, 16, Top::ZeroNan>>(widens);
    case DType::Float8_e4m3b11fnuz: return loop_of<Small<uint8_t, 4, 3, 11, Top::ZeroNan>>(widens);
    case DType::Float4_e2m1fn:      return loop_of<Small<uint8_t, 2, 1, 1, Top::Saturate>>(widens);
    default:                        return nullptr;
  }
  // clang-format on
}

}  // namespace

Loop cast_loop(DType to, DType from) {
  if (from != compute_type(from)) return narrow_loop(from, true);
  if (to != compute_type(to)) return narrow_loop(to, false);
  return std::visit([]<class To, class From>(
                        To, From) -> Loop { return convert_all<From, arithmetic::Cast<To, From>>; },
                    zero(to), zero(from));
}

}  // namespace errbridge::fusion::cpu
