#include "ir/types.h"

namespace errbridge::fusion {
namespace {

template <size_t Index = 0>
Scalar zero_of(DType compute) {
  if constexpr (Index + 1 < std::variant_size_v<Scalar>) {
    if (kComputeTypes[Index] != compute) return zero_of<Index + 1>(compute);
  }
  return Scalar(std::in_place_index<Index>);
}

}  // namespace

DType compute_type(DType dtype) {
  switch (category(dtype)) {
    case Category::Integer:
      return size_of(dtype) < 4 ? DType::Int32 : dtype == DType::UInt32 ? DType::Int : dtype;
    case Category::Floating:
      return dtype == DType::Double ? dtype : DType::Float;
    case Category::Complex:
      return dtype == DType::ComplexDouble ? dtype : DType::ComplexFloat;
    default:
      return dtype;
  }
}

DType real_type(DType dtype) {
  if (category(dtype) != Category::Complex) return dtype;
  return dtype == DType::ComplexDouble ? DType::Double : DType::Float;
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (std::pair(category(a), size_of(a)) < std::pair(category(b), size_of(b))) std::swap(a, b);
  if (category(a) == Category::Complex && b == DType::Double) return DType::ComplexDouble;
  if (category(a) != category(b)) return a;
  if (category(a) == Category::Floating) return size_of(a) > size_of(b) ? a : DType::Float;
  if (is_unsigned(a) == is_unsigned(b)) return a;
  if (!is_unsigned(a) && size_of(a) > size_of(b)) return a;
  constexpr DType wider[] = {DType::Int16, DType::Int32, DType::Int, DType::Double};
  return wider[static_cast<int>(is_unsigned(a) ? a : b) - static_cast<int>(DType::UInt8)];
}

Scalar zero(DType dtype) { return zero_of(compute_type(dtype)); }

Scalar cast(const Scalar& scalar, DType dtype) {
  return std::visit([]<class To>(To, auto from) { return Scalar(arithmetic::Cast<To>(from)); },
                    zero(dtype), scalar);
}

bool fits(const Scalar& integer, DType dtype) {
  const auto value = std::get<int64_t>(cast(integer, DType::Int));
  if (type_of(integer) == DType::UInt64 && value < 0) return dtype == DType::UInt64;
  const auto bits = static_cast<int>(8 * size_of(dtype)) - (is_unsigned(dtype) ? 0 : 1);
  if (value < 0) return !is_unsigned(dtype) && value >> bits == -1;
  return bits == 64 || value >> bits == 0;
}

const void* bytes_of(const Scalar& scalar) {
  return std::visit([](const auto& value) -> const void* { return &value; }, scalar);
}

}  // namespace errbridge::fusion
