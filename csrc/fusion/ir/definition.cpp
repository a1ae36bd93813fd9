#include "ir/definition.h"

namespace errbridge::fusion {
namespace {

std::string input_name(size_t position, int element) {
  const std::string name = "inputs[" + std::to_string(position) + "]";
  return element < 0 ? name : name + "[" + std::to_string(element) + "]";
}

}  // namespace

TensorOrigin Definition::origin(ValueId id) const {
  TensorOrigin origin = source ? source(id) : TensorOrigin{};
  const Value& value = values[id];
  if (const auto* tensor = std::get_if<TensorInput>(&value)) {
    if (origin.name.empty()) origin.name = input_name(tensor->position, -1);
    for (const tensor::Extent& extent : tensor->spec.shape.value()) {
      origin.axis_names.push_back(extent.name);
    }
  } else if (const auto* scalar = std::get_if<ScalarInput>(&value)) {
    if (origin.name.empty()) origin.name = input_name(scalar->position, scalar->element);
  } else if (const auto* operation = std::get_if<Operation>(&value)) {
    origin.operation = operation->spelling;
    origin.note = "computed here";
    for (const ValueId operand : operation->operands) {
      if (!std::holds_alternative<Literal>(values[operand])) origin.sources.emplace_back(operand);
    }
  } else {
    origin.operation = "define_scalar";
  }
  return origin;
}

std::vector<TensorId> Definition::inputs_of(ValueId id) const {
  constexpr size_t kMost = 8;
  std::vector<bool> needed(id + 1);
  needed[id] = true;
  std::vector<TensorId> inputs;
  for (ValueId at = id; at >= 0; --at) {
    if (!needed[at]) continue;
    if (const auto* operation = std::get_if<Operation>(&values[at])) {
      for (const ValueId operand : operation->operands) needed[operand] = true;
      for (const std::vector<Number>& numbers : operation->arguments) {
        for (const Number& number : numbers) needed[number.scalar < 0 ? at : number.scalar] = true;
      }
    } else if (!std::holds_alternative<Literal>(values[at])) {
      inputs.emplace_back(at);
    }
  }
  std::reverse(inputs.begin(), inputs.end());
  inputs.resize(std::min(inputs.size(), kMost));
  return inputs;
}

}  // namespace errbridge::fusion
