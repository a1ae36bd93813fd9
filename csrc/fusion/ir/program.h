// What a back end consumes: a validated program of primitives, bound to one call's sizes.
#pragma once

#include "ir/definition.h"
#include "ir/op.h"

namespace errbridge::fusion {

using NodeId = int32_t;  // An index into Program::nodes.
using Sizes = std::vector<int64_t>;

// An extent that only a call's inputs will tell.
inline constexpr int64_t kUnknown = -1;

// How one axis of a View moves through the operand.
struct Source {
  int axis = -1;  // The operand's axis, or -1 where every position holds the same element.
  int64_t step = 0;
};

struct Node {
  Op op = Op::Constant;
  DType dtype{};
  Sizes shape{};                   // Of the local shard, under a mesh.
  std::vector<NodeId> operands{};  // Each is earlier in the program.

  TensorId id{};             // What to call the node in an error.
  ValueId value = kNoValue;  // The user's operation, or input, that the node is part of.

  std::vector<int> axes{};        // Reduce, Cat and Gather: the operand's axes, ascending.
  Op combine = Op::Add;           // Reduce.
  std::vector<Source> sources{};  // View: one for each axis of the node.
  Sizes starts{};                 // View: one for each axis of the operand.
  Scalar constant{};              // Constant.
};

struct Input {
  NodeId node = 0;
  tensor::TensorInfo info{};  // As passed. A scalar has no axes.
  bool by_value = false;      // It is on the host wherever the program runs, and has one element.
};

struct Output {
  NodeId node = 0;  // Any node: an input, a constant, or one that is already an output.
  TensorId id{};
  Sizes strides{};  // In elements, and dense.
  // An index into Program::inputs. The result is then written over that input, once everything has
  // been read and has succeeded, and is not returned.
  std::optional<size_t> alias{};
};

// A program checked without inputs has kUnknown in its shapes, and only its operations, types and
// ranks mean anything.
struct Program {
  const Definition* definition = nullptr;
  std::vector<Node> nodes;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  // The tensors that the compiler made from the user's: the ID of each is kMaxValues + its index.
  std::vector<std::pair<DType, TensorId>> casts;

  // For each node, whether an output needs it.
  std::vector<bool> live() const;
  // The user's name for the operation that a node is part of.
  std::string_view spelling(const Node& node) const;
  // The user's value that a tensor is, or was cast from. It may be kNoValue.
  ValueId value_of(TensorId id) const;
  // Points an error at the line of one of the user's values, and at the calls that led there.
  Status at(ValueId value, Status status) const;
  // Describes each tensor, and gives it no label.
  NameTable names() const;
  // Puts the user's names and lines in an error.
  Status resolve(const Status& status) const;
};

int64_t count(const Sizes& shape);
// The dense strides of a shape. By default it is row-major; in `order`, 0 is innermost.
Sizes dense_strides(const Sizes& shape, const Sizes& order = {});

}  // namespace errbridge::fusion
