// Working scalars out ahead of any kernel, so that they can serve as sizes.
#include <array>

#include "cpu/loops.h"
#include "validate/rules.h"

namespace errbridge::fusion {
namespace {

// The host's own loops do the work, so a scalar has one value as a size and as an operand.
Scalar run(cpu::Loop loop, DType dtype, const void* a, const void* b = nullptr,
           const void* c = nullptr) {
  Scalar result = zero(dtype);
  std::visit([&](auto& out) { loop(&out, a, b, c, 1); }, result);
  return result;
}

// It recurses only through the nodes of one operation, whose operands are in `known`.
std::optional<Scalar> evaluate(const Program& program, NodeId id,
                               const std::map<NodeId, Scalar>& known) {
  if (const auto found = known.find(id); found != known.end()) return found->second;
  const Node& node = program.nodes[id];
  if (node.op == Op::Constant) return node.constant;
  std::array<Scalar, 3> given;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const std::optional<Scalar> operand = evaluate(program, node.operands[i], known);
    if (!operand) return std::nullopt;
    given.at(i) = *operand;
  }
  if (node.op == Op::Cast) return stored(given[0], node.dtype);
  const DType dtype = program.nodes[node.operands.back()].dtype;
  if (!has_kernel(node.op, dtype)) return std::nullopt;
  if (divides(node.op, category(dtype)) && is_zero(given[1])) return std::nullopt;
  return run(cpu::pointwise_loop(node.op, dtype), node.dtype, bytes_of(given[0]),
             bytes_of(given[1]), bytes_of(given[2]));
}

}  // namespace

std::optional<Scalar> stored(const Scalar& value, DType dtype) {
  const Scalar wide = cast(value, dtype);
  if (type_of(wide) == dtype) return wide;
  const cpu::Loop narrow = cpu::cast_loop(dtype, type_of(wide));
  if (narrow == nullptr) return std::nullopt;
  alignas(uint32_t) unsigned char bits[sizeof(uint32_t)];
  narrow(bits, bytes_of(wide), nullptr, nullptr, 1);
  return run(cpu::cast_loop(type_of(wide), dtype), dtype, bits);
}

void Builder::work_out(Typed& scalar) const {
  std::map<NodeId, Scalar> known;
  bool all_known = true;
  scalar.varies = false;
  scalar.is_declared = operation().dtype.has_value();
  for (const ValueId id : operation().operands) {
    const Typed& from = values_[id];
    scalar.varies = scalar.varies || from.varies;
    scalar.is_declared = scalar.is_declared || (from.is_declared && from.dtype == scalar.dtype);
    all_known = all_known && from.known;
    if (from.known) known.emplace(from.node, *from.known);
  }
  scalar.known = all_known ? evaluate(program_, scalar.node, known) : std::nullopt;
}

void Builder::rely_on(ValueId scalar) {
  for (std::vector<ValueId> left{scalar}; !left.empty();) {
    const ValueId id = left.back();
    left.pop_back();
    if (!values_[id].varies || !relied_on_.insert(id).second) continue;
    if (const auto* operation = std::get_if<Operation>(&definition_.values[id])) {
      left.insert(left.end(), operation->operands.begin(), operation->operands.end());
    }
  }
}

}  // namespace errbridge::fusion
