// What a back end consumes: a validated program of primitives, bound to one call's sizes.
#pragma once

#include <errbridge/errbridge.h>
#include <errbridge/tensor/tensor_info.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/op.h"

namespace errbridge::fusion {

using NodeId = int32_t;  // An index into Program::nodes.
using Sizes = std::vector<int64_t>;

// An extent that only a call's inputs will tell.
inline constexpr int64_t kUnknown = -1;

// The bytes of one element, in its node's type.
struct alignas(8) Element {
  std::array<std::byte, 16> bytes{};
};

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

  // What to call the node in an error: its value's name, or that with a step such as a cast.
  TensorId id{};
  // The result of the user's operation that the node is part of. Its span is that line.
  TensorId result{};
  std::string_view operation{};  // That operation, as the user spelt it: "var_mean".

  std::vector<int> axes{};        // Reductions, Cat and IndexSelect: the operand's axes, ascending.
  std::vector<Source> sources{};  // View: one for each axis of the node.
  Sizes starts{};                 // View and Pad: one for each axis of the operand.
  Element value{};                // Constant and Pad.
  bool varies = false;  // `value` comes from a scalar input, so a kernel takes it as a parameter.
};

struct Input {
  NodeId node = 0;
  size_t position = 0;  // In the call's inputs, where scalars count too.
  // As passed: strides, device and address. Absent from a program that is not sized.
  std::optional<tensor::TensorInfo> info{};
};

struct Output {
  NodeId node = 0;  // Any node: an input, a constant, or one that is already an output.
  Sizes strides{};  // In elements, and dense. Row-major unless the user asked otherwise.
  // An index into Program::inputs. The result is then written over that input, once everything
  // has been read and has succeeded, and is not returned.
  std::optional<size_t> alias{};
};

// Says what the user calls a tensor, and where it is in their source. Called on failure only.
using Lookup = std::function<std::optional<TensorOrigin>(TensorId)>;

struct Program {
  std::vector<Node> nodes;  // Each is an input or is needed by an output.
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  // False for a program checked without inputs: its shapes may hold kUnknown, and only its
  // operations, types and ranks mean anything. No product of a sized node's extents overflows.
  bool sized = false;
  Lookup lookup;

  NameTable names() const { return NameTable(lookup); }
};

// The number of elements, or kUnknown.
int64_t count(const Sizes& shape);

}  // namespace errbridge::fusion
