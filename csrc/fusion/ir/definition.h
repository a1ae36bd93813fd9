// A program as its user wrote it. The `TensorId` of each value is its index.
#pragma once

#include <errbridge/tensor/spec.h>

#include <functional>

#include "ir/types.h"

namespace errbridge::fusion {

using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;

inline constexpr size_t kMaxValues = 1'000'000;

// An integer argument of an operation: a literal, or an integer scalar of the program.
struct Number {
  int64_t literal = 0;
  ValueId scalar = kNoValue;
};

struct TensorInput {
  size_t position;  // In the call's inputs.
  tensor::Spec spec;
  // In the order of memory, outermost first: whether each axis runs on from the next. Nothing for
  // one that is broadcast.
  std::vector<std::optional<bool>> contiguity;
  std::vector<int64_t> stride_order;  // For each axis; 0 is innermost.
};

struct ScalarInput {
  size_t position;
  DType dtype;
  int element = -1;  // In a vector input of `length` elements.
  int length = 0;
};

struct Literal {
  Scalar value;
  DType dtype;
};

struct Operation {
  std::string kind;      // What to do: "var".
  std::string spelling;  // What the user called: "var_mean".
  std::vector<ValueId> operands;
  std::vector<std::vector<Number>> arguments;  // Lists of axes, sizes and flags, by kind.
  std::optional<DType> dtype;
};

// Stands for a value whose definition was refused.
struct Faulty {};

using Value = std::variant<TensorInput, ScalarInput, Literal, Operation, Faulty>;

struct Returned {
  ValueId value;
  ValueId alias = kNoValue;  // An input to write it over, in place of returning it.
  std::optional<std::vector<int64_t>> stride_order;
};

// Says what the user calls a tensor, and where it is in their source. Called on failure only.
using Lookup = std::function<std::optional<TensorOrigin>(TensorId)>;

struct Definition {
  std::vector<Value> values;
  std::vector<Returned> outputs;
  // The front end's knowledge: a value's name, if it has one, and its span.
  std::function<TensorOrigin(ValueId)> source;

  // That, with what the definition knows: an operation and its operands, or an input's position.
  TensorOrigin origin(ValueId id) const;
  // Some of the inputs from which a value is computed, in order.
  std::vector<TensorId> inputs_of(ValueId id) const;
};

}  // namespace errbridge::fusion
