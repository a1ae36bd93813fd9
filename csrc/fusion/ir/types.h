// The types of values, and single values of them.
#pragma once

#include <errbridge/tensor/dtype.h>

#include <variant>

#include "ir/arithmetic.h"

namespace errbridge::fusion {

using DType = tensor::PrimDataType;
using arithmetic::Complex;

// In the order of promotion.
enum class Category : uint8_t { Bool, Integer, Floating, Complex };

constexpr Category category(DType dtype) {
  if (dtype == DType::Bool) return Category::Bool;
  if (dtype <= DType::UInt64) return Category::Integer;
  return dtype >= DType::ComplexHalf && dtype <= DType::ComplexDouble ? Category::Complex
                                                                      : Category::Floating;
}

constexpr bool is_unsigned(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::UInt64; }

// The compute types, in which arithmetic is done. The rest are narrow: only stored, moved and cast.
using Scalar =
    std::variant<bool, int32_t, int64_t, uint64_t, float, double, Complex<float>, Complex<double>>;
inline constexpr DType kComputeTypes[] = {DType::Bool,         DType::Int32,        DType::Int,
                                          DType::UInt64,       DType::Float,        DType::Double,
                                          DType::ComplexFloat, DType::ComplexDouble};

DType compute_type(DType dtype);
// The smallest type that holds the values of both, as in PyTorch.
DType promote(DType a, DType b);
// That of a complex type's parts, or the type itself.
DType real_type(DType dtype);

inline DType type_of(const Scalar& scalar) { return kComputeTypes[scalar.index()]; }
// Zero in the compute type of `dtype`. Visit it to get at that C++ type.
Scalar zero(DType dtype);
// To the compute type of `dtype`.
Scalar cast(const Scalar& scalar, DType dtype);
// Whether an integer keeps its value in an integer type.
bool fits(const Scalar& integer, DType dtype);
inline bool is_zero(const Scalar& scalar) { return !std::get<bool>(cast(scalar, DType::Bool)); }
// The bytes of the value itself.
const void* bytes_of(const Scalar& scalar);

}  // namespace errbridge::fusion
