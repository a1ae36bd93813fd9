// The primitives into which the whole vocabulary decomposes, and the types that each has a kernel
// for. Every back end implements exactly this table.
#pragma once

#include <string_view>

#include "ir/types.h"

namespace errbridge::fusion {

// Each is a function of arithmetic.h. Its operands have one type and the node's shape.
// clang-format off
#define EB_UNARY_OPS(X)                                                                         \
  X(Neg) X(Abs) X(Real) X(Imag) X(Signbit) X(Not) X(Ceil) X(Floor) X(Round) X(Trunc)            \
  X(Exp) X(Log) X(Sqrt) X(Sin) X(Cos) X(Tan) X(Sinh) X(Cosh) X(Tanh)                            \
  X(Exp2) X(Expm1) X(Log2) X(Log10) X(Log1p) X(Asin) X(Acos) X(Atan) X(Asinh) X(Acosh) X(Atanh) \
  X(Erf) X(Erfc) X(Lgamma)
#define EB_BINARY_OPS(X)                                                                        \
  X(Add) X(Sub) X(Mul) X(Div) X(Fmod) X(FloorDiv) X(Remainder) X(Pow) X(Atan2) X(Nextafter)     \
  X(Maximum) X(Minimum) X(Eq) X(Ne) X(Lt) X(Le) X(And) X(Or) X(Xor) X(ShiftLeft) X(ShiftRight)

enum class Op : uint8_t {
  Input,        // An argument of the call.
  Constant,     // `value` in every element.
  Iota,         // 0, 1, 2, ... along one axis, in int64.
  View,         // Broadcasts, permutes, slices and squeezes: see `sources` and `starts`.
  Reshape,      // The same elements in row-major order.
  Cat,          // The operands, joined along axes[0].
  Gather,       // Operand 0 along axes[0], at operand 1, which is int64 and has the node's shape.
  Matmul,       // (..., m, k) by (..., k, n), of equal batch sizes. The array library computes it.
  Reduce,       // Removes `axes` by `combine`. It never gets an empty axis.
  Cast,         // Between two compute types, or a narrow type and its compute type.
  Where,        // Of any compute type.
#define EB_ENUMERATOR(Name) Name,
  EB_UNARY_OPS(EB_ENUMERATOR)
  EB_BINARY_OPS(EB_ENUMERATOR)
#undef EB_ENUMERATOR
};

// Whether a pointwise primitive has a kernel for operands of the category.
constexpr bool has_kernel(Op op, Category operands) {
  const bool floating = operands == Category::Floating;
  const bool complex = operands == Category::Complex;
  const bool integer = operands == Category::Integer;
  if (op >= Op::Exp && op <= Op::Tanh) return floating || complex;
  if (op >= Op::Exp2 && op <= Op::Lgamma) return floating;
  if (op >= Op::Ceil && op <= Op::Trunc) return floating;
  switch (op) {
    case Op::Signbit: case Op::Atan2: case Op::Nextafter:
      return floating;
    case Op::Real: case Op::Imag:
      return complex;
    case Op::Fmod: case Op::FloorDiv: case Op::Remainder:
      return integer || floating;
    case Op::Neg: case Op::Abs: case Op::Add: case Op::Sub: case Op::Mul: case Op::Div: case Op::Pow:
      return operands != Category::Bool;
    case Op::Maximum: case Op::Minimum: case Op::Lt: case Op::Le:
      return !complex;
    case Op::Not: case Op::And: case Op::Or: case Op::Xor:
      return operands <= Category::Integer;
    case Op::ShiftLeft: case Op::ShiftRight:
      return integer;
    default:
      return true;
  }
}
// clang-format on

// No pointwise primitive has one for a narrow type.
inline bool has_kernel(Op op, DType operands) {
  return (op < Op::Where || operands == compute_type(operands)) &&
         has_kernel(op, category(operands));
}

// Whether it fails where its second operand is 0.
constexpr bool divides(Op op, Category operands) {
  return operands == Category::Integer && op >= Op::Div && op <= Op::Remainder;
}

}  // namespace errbridge::fusion
