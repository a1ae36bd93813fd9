// The vocabulary. A rule checks one of the user's operations, and builds its result.
#pragma once

#include <span>

#include "validate/builder.h"

namespace errbridge::fusion {

struct Rule {
  std::string_view kind;
  int operands;  // -1 for one or more.
  size_t arguments;
  Result<Typed> (*apply)(Builder&);
};

std::span<const Rule> shape_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> assembly_rules();

// Nothing if the operation is not pointwise.
std::optional<Result<Typed>> apply_pointwise(Builder& builder);
Result<Typed> apply_rule(Builder& builder);

// A pointwise primitive on operands of one shape.
Typed compute(Builder& builder, Op op, const Typed& a);
Typed compute(Builder& builder, Op op, const Typed& a, const Typed& b);
// The shape to which the leading axes of the operands broadcast, without their last `skipped`.
Result<Shape> broadcast_shape(Builder& builder, std::span<const Typed> operands,
                              size_t skipped = 0);
// The common type. As in PyTorch, a scalar or a tensor with no axes counts only for its category.
DType common_type(std::span<const Typed> operands);
// What a value becomes in `dtype`, given in the compute type. Nothing if no cast leads there.
std::optional<Scalar> stored(const Scalar& value, DType dtype);
Status scalar_range(const Scalar& value, DType dtype);

}  // namespace errbridge::fusion
