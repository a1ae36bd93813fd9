#include "ir/definition.h"

namespace errbridge::fusion {

bool Definition::is_input(ValueId id) const {
  return std::holds_alternative<TensorInput>(values[id]) ||
         std::holds_alternative<ScalarInput>(values[id]);
}

std::string_view Definition::axis_name(ValueId id, int64_t axis) const {
  const auto* input = std::get_if<TensorInput>(&values[id]);
  if (input == nullptr || static_cast<size_t>(axis) >= input->spec.shape.value().size()) return {};
  return input->spec.shape.value()[axis].name;
}

TensorOrigin Definition::origin(ValueId id) const {
  TensorOrigin origin{.name = front_end.name(id)};
  const Value& value = values[id];
  if (const auto* tensor = std::get_if<TensorInput>(&value)) {
    for (const tensor::Extent& extent : tensor->spec.shape.value()) {
      origin.axis_names.push_back(extent.name);
    }
  } else if (const auto* operation = std::get_if<Operation>(&value)) {
    origin.operation = operation->spelling;
    for (const ValueId operand : operation->operands) {
      if (!std::holds_alternative<Literal>(values[operand])) origin.sources.emplace_back(operand);
    }
  } else {
    origin.operation = "define_scalar";
  }
  return origin;
}

std::vector<TensorId> Definition::inputs_of(ValueId id) const {
  constexpr size_t kMostInputs = 4, kMostVisited = 64;
  std::vector<ValueId> met{id};
  const auto meet = [&](ValueId next) {
    const bool has_room = next != kNoValue && met.size() < kMostVisited;
    if (has_room && std::ranges::count(met, next) == 0) met.push_back(next);
  };
  std::vector<TensorId> inputs;
  for (size_t i = 0; i < met.size() && inputs.size() < kMostInputs; ++i) {
    if (is_input(met[i])) inputs.emplace_back(met[i]);
    const auto* operation = std::get_if<Operation>(&values[met[i]]);
    if (operation == nullptr) continue;
    for (const ValueId operand : operation->operands) meet(operand);
    for (const std::vector<Number>& numbers : operation->arguments) {
      for (const Number& number : numbers) meet(number.scalar);
    }
  }
  return inputs;
}

}  // namespace errbridge::fusion
