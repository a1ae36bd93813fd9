#include "schedule/device.h"

#include <errbridge/errors/execution.h>

#include <map>

namespace errbridge::fusion {
namespace {

// Sizes saturate here, far past any device, so that their sum cannot overflow.
constexpr int64_t kMostBytes = int64_t{1} << 61;

// The least that a buffer occupies. Its elements may share memory, as a broadcast's do.
int64_t occupied_bytes(const Buffer& buffer) {
  int64_t span = 1;
  for (size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    span += std::abs(buffer.strides[axis]) * std::max<int64_t>(buffer.shape[axis] - 1, 0);
  }
  const int64_t size = size_of(buffer.dtype);
  return std::min({span, count(buffer.shape), kMostBytes / size}) * size;
}

void add_bytes(int64_t& total, int64_t bytes) { total = std::min(total + bytes, kMostBytes); }

// Inputs that overlap count once. One that is only described has no address, and stands apart.
int64_t input_bytes(const Plan& plan) {
  int64_t total = 0;
  std::map<uint64_t, int64_t> placed;
  for (size_t i = 0; i < plan.program.inputs.size(); ++i) {
    const Input& input = plan.program.inputs[i];
    const int64_t bytes = input.by_value ? 0 : occupied_bytes(plan.buffers[i]);
    if (input.info.address == 0) {
      add_bytes(total, bytes);
    } else {
      placed[input.info.address] = std::max(placed[input.info.address], bytes);
    }
  }
  uint64_t reached = 0;
  for (const auto& [address, bytes] : placed) {
    const uint64_t start = std::max(address, reached);
    reached = std::max(start, address + static_cast<uint64_t>(bytes));
    add_bytes(total, static_cast<int64_t>(reached - start));
  }
  return total;
}

// A temporary lives from the step that writes it to the last that reads it.
int64_t peak_temporary_bytes(const Plan& plan) {
  int64_t held = 0, peak = 0;
  std::vector<bool> made(plan.buffers.size());
  std::vector<int64_t> freed(plan.steps.size());
  const auto use = [&](int index) {
    if (index < 0 || made[index] || plan.buffers[index].role != Buffer::Role::Temporary) return;
    made[index] = true;
    add_bytes(held, occupied_bytes(plan.buffers[index]));
    add_bytes(freed[plan.buffers[index].last_step], occupied_bytes(plan.buffers[index]));
  };
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    if (const auto* kernel = std::get_if<Kernel>(&plan.steps[step])) {
      for (const Instruction& instruction : kernel->instructions) use(instruction.walk.buffer);
    } else {
      use(std::get<Matmul>(plan.steps[step]).result);
    }
    peak = std::max(peak, held);
    held = std::max<int64_t>(held - freed[step], 0);
  }
  return peak;
}

}  // namespace

Status check_library(const Program& program, const tensor::Target& target) {
  const std::vector<bool> live = program.live();
  ErrorList found;
  for (size_t id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    if (!live[id] || node.op != Op::Matmul || category(node.dtype) > Category::Integer) continue;
    found.add(program.at(
        node.value, errors::no_device_matmul(program.spelling(node), node.dtype, target.name())));
  }
  for (const Output& output : program.outputs) {
    // PyTorch has every other dtype that a target supports, and this one only in pairs.
    const Node& node = program.nodes[output.node];
    if (node.dtype != DType::Float4_e2m1fn) continue;
    found.add(program.at(node.value, errors::no_array_dtype("PyTorch", node.dtype)));
  }
  return found.status();
}

Status check_capacity(const Plan& plan, const tensor::Target& target) {
  int64_t outputs = 0;
  const Buffer* largest = nullptr;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.role == Buffer::Role::Output) add_bytes(outputs, occupied_bytes(buffer));
    if (largest == nullptr || occupied_bytes(buffer) > occupied_bytes(*largest)) largest = &buffer;
  }
  const int64_t limit = target.memory_bytes();
  if (limit == 0 || largest == nullptr) return {};
  const int64_t inputs = input_bytes(plan), temporaries = peak_temporary_bytes(plan);
  const int64_t total = inputs + outputs + temporaries;
  if (total <= limit) return {};
  const Status refusal =
      errors::device_memory(inputs, outputs, temporaries, total, target.name(), limit,
                            total - limit, largest->id, largest->shape, largest->dtype);
  const ValueId value = plan.program.value_of(largest->id);
  return value == kNoValue ? refusal : plan.program.at(value, refusal);
}

}  // namespace errbridge::fusion
