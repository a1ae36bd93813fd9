// Families of dtypes, with NumPy's names.
#pragma once

#include <errbridge/tensor/dtype.h>

EB_TENSOR_BEGIN

// `Floating` has every real format, the narrow ones too. `Bool` is in no family.
enum class DTypeFamily : std::uint8_t {
  Floating,
  Integer,
  SignedInteger,
  UnsignedInteger,
  Complex,
  Inexact,  // Floating or complex.
  Number,
};

namespace detail {

inline constexpr std::string_view kFamilyNames[] = {
    "floating", "integer", "signedinteger", "unsignedinteger", "complex", "inexact", "number"};

constexpr std::string_view family_name(DTypeFamily family) {
  return kFamilyNames[static_cast<int>(family)];
}

constexpr std::optional<DTypeFamily> find_family(std::string_view name) {
  if (name == "complexfloating") return DTypeFamily::Complex;
  for (std::size_t i = 0; i < std::size(kFamilyNames); ++i) {
    if (kFamilyNames[i] == name) return static_cast<DTypeFamily>(i);
  }
  return std::nullopt;
}

constexpr bool is_in_family(PrimDataType dtype, DTypeFamily family) {
  using P = PrimDataType;
  const bool is_signed = dtype >= P::Int8 && dtype <= P::Int;
  const bool is_unsigned = dtype >= P::UInt8 && dtype <= P::UInt64;
  const bool is_complex = dtype >= P::ComplexHalf && dtype <= P::ComplexDouble;
  const bool is_inexact = dtype != P::Bool && !is_signed && !is_unsigned;
  switch (family) {
    case DTypeFamily::Floating:
      return is_inexact && !is_complex;
    case DTypeFamily::Integer:
      return is_signed || is_unsigned;
    case DTypeFamily::SignedInteger:
      return is_signed;
    case DTypeFamily::UnsignedInteger:
      return is_unsigned;
    case DTypeFamily::Complex:
      return is_complex;
    case DTypeFamily::Inexact:
      return is_inexact;
    case DTypeFamily::Number:
      return dtype != P::Bool;
  }
  return false;
}

}  // namespace detail
EB_TENSOR_END
