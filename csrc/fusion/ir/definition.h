// A program as its user wrote it. The `TensorId` of each value is its index.
#pragma once

#include <errbridge/tensor/spec.h>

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
  bool is_declared = false;  // The user chose the dtype.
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

struct Program;

// What the user calls each value, and where it is in their source. It is asked only once the
// definition has ended, and only for an error or for CUDA source.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;
  // One that no other value has, or nothing.
  virtual std::string name(ValueId value) = 0;
  // The call that made the value, if that is known, and then calls that led to it.
  virtual std::vector<SourceSpan> places(ValueId value) = 0;
  // Puts the user's names and lines in an error, with the help of `program.names()`.
  virtual Status resolve(const Program& program, const Status& status) = 0;
};

struct Definition {
  FrontEnd& front_end;
  std::vector<Value> values{};
  std::vector<Returned> outputs{};

  bool is_input(ValueId id) const;
  // Empty unless it is an input's axis whose extent has a name.
  std::string_view axis_name(ValueId id, int64_t axis) const;
  // A value's name, or else its operation and operands.
  TensorOrigin origin(ValueId id) const;
  // A few of the inputs from which a value is computed, the nearest first.
  std::vector<TensorId> inputs_of(ValueId id) const;
};

}  // namespace errbridge::fusion
