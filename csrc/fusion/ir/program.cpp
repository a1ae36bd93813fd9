#include "ir/program.h"

namespace errbridge::fusion {

std::vector<bool> Program::live() const {
  std::vector<bool> needed(nodes.size());
  for (const Output& output : outputs) needed[output.node] = true;
  for (size_t id = nodes.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const NodeId operand : nodes[id].operands) needed[operand] = true;
  }
  return needed;
}

std::string_view Program::spelling(const Node& node) const {
  const auto* operation = std::get_if<Operation>(&definition->values[node.value]);
  return operation != nullptr ? std::string_view(operation->spelling) : "define_tensor";
}

ValueId Program::value_of(TensorId id) const {
  auto index = static_cast<size_t>(id.value);
  while (index - kMaxValues < casts.size()) index = casts[index - kMaxValues].second.value;
  return index < definition->values.size() ? static_cast<ValueId>(index) : kNoValue;
}

Status Program::at(ValueId value, Status status) const {
  if (status.ok()) return status;
  const bool is_operation = std::holds_alternative<Operation>(definition->values[value]);
  const char* note = is_operation ? "in this operation" : "declared here";
  for (SourceSpan& place : definition->front_end.places(value)) {
    status =
        std::move(status).with_label(std::move(place), std::exchange(note, "called from here"));
  }
  return status;
}

NameTable Program::names() const {
  return NameTable([this](TensorId id) -> std::optional<TensorOrigin> {
    const auto index = static_cast<size_t>(id.value);
    if (index < definition->values.size()) return definition->origin(static_cast<ValueId>(index));
    if (index - kMaxValues >= casts.size()) return std::nullopt;
    const auto& [dtype, source] = casts[index - kMaxValues];
    return TensorOrigin{.step = std::string("cast to ").append(dtype_name(dtype)),
                        .sources = {source}};
  });
}

Status Program::resolve(const Status& status) const {
  return status.ok() ? status : definition->front_end.resolve(*this, status);
}

int64_t count(const Sizes& shape) {
  uint64_t total = 1;  // With an empty axis the others may wrap around, harmlessly.
  for (const int64_t size : shape) total *= static_cast<uint64_t>(size);
  return static_cast<int64_t>(total);
}

Sizes dense_strides(const Sizes& shape, const Sizes& order) {
  Sizes strides(shape.size());
  uint64_t stride = 1;
  for (size_t place = 0; place < shape.size(); ++place) {
    const size_t axis = order.empty()
                            ? shape.size() - 1 - place
                            : std::ranges::find(order, static_cast<int64_t>(place)) - order.begin();
    strides[axis] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

}  // namespace errbridge::fusion
