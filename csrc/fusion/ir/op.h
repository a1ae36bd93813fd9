// The primitives into which the whole vocabulary decomposes, and the types that each has a kernel
// for. Every back end implements exactly this table.
#pragma once

#include <errbridge/tensor/dtype.h>

#include <cstdint>

namespace errbridge::fusion {

using DType = tensor::PrimDataType;

// clang-format off
enum class Op : uint8_t {
  Input,        // An argument of the call.
  Constant,     // `value` in every element.
  Iota,         // 0, 1, 2, ... along one axis, in int64.
  View,         // Broadcasts, permutes, slices and squeezes: see `sources` and `starts`.
  Reshape,      // The same elements in row-major order.
  Pad,          // Operand 0 placed at `starts`, never negative, amid `value`.
  Cat,          // The operands, joined along axes[0].
  IndexSelect,  // Operand 0 along axes[0], at operand 1: int64, of rank 1, each in [0, extent).
  Matmul,       // (..., m, k) by (..., k, n), of equal batch sizes. The array library computes it.
  Sum, Prod, Max, Min,  // Remove `axes`. Max and Min pass a NaN on, and never get an empty axis.

  // The rest are pointwise: their operands have the node's shape and, but for Where's predicate,
  // share one type. Integers wrap around.
  Cast,   // Between two compute types, or a narrow type and its compute type. To an integer it
          // saturates and takes NaN to 0; from complex it drops the imaginary part.
  Where,  // Of any type.
  Neg, Abs, Real, Imag, Signbit, Not,  // Not is logical on bool, and bitwise on integers.
  Ceil, Floor, Round, Trunc,           // Round takes halves to even.
  Exp, Log, Sqrt, Sin, Cos, Tan, Sinh, Cosh, Tanh,
  Exp2, Expm1, Log2, Log10, Log1p, Asin, Acos, Atan, Asinh, Acosh, Atanh, Erf, Erfc, Lgamma,
  Add, Sub, Mul,
  Div, Fmod,            // As in C. For these four, an integer divisor of 0 is an error,
  FloorDiv, Remainder,  // as in Python, and the lowest integer over -1 wraps around.
  Pow,                  // A negative power of an integer other than 1 and -1 is 0.
  Atan2, Nextafter,
  Maximum, Minimum,     // Pass a NaN on.
  Eq, Ne, Lt, Le,
  And, Or, Xor,
  ShiftLeft, ShiftRight,  // A count that is negative or past the width shifts every bit out.
};
// clang-format on

constexpr bool is_reduction(Op op) { return op >= Op::Sum && op <= Op::Min; }
constexpr bool is_pointwise(Op op) { return op >= Op::Cast; }

// In the order of promotion.
enum class Category : uint8_t { Bool, Integer, Floating, Complex };
Category category(DType dtype);

// The type in which arithmetic on `dtype` is done: bool, int32, int64, uint64, float32, float64,
// complex64 or complex128. The others are narrow: they are only stored, moved and cast.
DType compute_type(DType dtype);

// Whether `op` has a kernel for operands of the category. Only compute types are asked about.
constexpr bool has_kernel(Op op, Category operands) {
  const bool floating = operands == Category::Floating;
  const bool complex = operands == Category::Complex;
  const bool integer = operands == Category::Integer;
  if (op >= Op::Exp && op <= Op::Tanh) return floating || complex;
  if (op >= Op::Exp2 && op <= Op::Lgamma) return floating;
  if (op >= Op::Ceil && op <= Op::Trunc) return floating;
  // clang-format off
  switch (op) {
    case Op::Signbit: case Op::Atan2: case Op::Nextafter:
      return floating;
    case Op::Real: case Op::Imag:
      return complex;
    case Op::Fmod: case Op::FloorDiv: case Op::Remainder:
      return integer || floating;
    case Op::Sum: case Op::Prod: case Op::Neg: case Op::Abs:
    case Op::Add: case Op::Sub: case Op::Mul: case Op::Div: case Op::Pow:
      return operands != Category::Bool;
    case Op::Max: case Op::Min: case Op::Maximum: case Op::Minimum: case Op::Lt: case Op::Le:
      return !complex;
    case Op::Not: case Op::And: case Op::Or: case Op::Xor:
      return operands <= Category::Integer;
    case Op::ShiftLeft: case Op::ShiftRight:
      return integer;
    default:
      return true;
  }
  // clang-format on
}

}  // namespace errbridge::fusion
