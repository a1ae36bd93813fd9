#include "cpu/executable.h"

#include <errbridge/breadcrumb.h>
#include <errbridge/tensor/copy.h>

namespace errbridge::fusion::cpu {

Executable::Executable(const Plan& plan) : plan_(&plan), stages_(plan.steps.size()) {
  for (size_t step = 0; step < stages_.size(); ++step) {
    const auto* kernel = std::get_if<Kernel>(&plan.steps[step]);
    if (kernel == nullptr) continue;
    Stage& stage = stages_[step];
    stage.kernel.emplace(plan, *kernel);
    stage.work = static_cast<double>(kernel->rows * kernel->columns) *
                 static_cast<double>(kernel->instructions.size());
    for (const Instruction& instruction : kernel->instructions) {
      if (instruction.walk.buffer >= 0) stage.used.push_back(instruction.walk.buffer);
    }
  }
  for (int index = 0; index < static_cast<int>(plan.buffers.size()); ++index) {
    const Buffer& buffer = plan.buffers[index];
    if (buffer.role == Buffer::Role::Temporary && buffer.last_step >= 0) {
      stages_[buffer.last_step].finished.push_back(index);
    }
  }
}

Status Executable::run(Host& host) const {
  const Program& program = plan_->program;
  std::vector<char*> buffers(plan_->buffers.size());
  // The outputs come first, so that one which cannot be allocated wastes no work.
  for (size_t index = 0; index < program.inputs.size() + program.outputs.size(); ++index) {
    EB_ASSIGN_OR_RETURN(buffers[index], host.memory(static_cast<int>(index)));
  }
  for (size_t step = 0; step < stages_.size(); ++step) {
    const Stage& stage = stages_[step];
    EB_BREADCRUMB("running step ", step + 1, " of ", stages_.size(), " of a fusion");
    if (stage.kernel) {
      for (const int index : stage.used) {
        if (buffers[index] != nullptr) continue;
        EB_ASSIGN_OR_RETURN(buffers[index], host.memory(index));
      }
      const auto& kernel = std::get<Kernel>(plan_->steps[step]);
      EB_BREADCRUMB("computing the kernel that ends in ",
                    program.spelling(program.nodes[kernel.instructions.back().node]));
      EB_ASSIGN_OR_RETURN(const Fault met, host.run(*stage.kernel, buffers.data(), stage.work));
      EB_CHECK(met.instruction < 0, fault(*plan_, kernel, met.instruction, met.value));
    } else {
      EB_RETURN_IF_ERROR(host.multiply(std::get<Matmul>(plan_->steps[step])));
    }
    for (const int index : stage.finished) host.release(index);
  }
  return write_back(host);
}

Status Executable::write_back(Host& host) const {
  const Program& program = plan_->program;
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    const std::optional<size_t> input = program.outputs[i].alias;
    if (!input) continue;
    EB_BREADCRUMB("writing a result over input ", *input);
    const tensor::TensorInfo& before = program.inputs[*input].info;
    tensor::TensorInfo after = before;
    after.strides = program.outputs[i].strides;
    EB_ASSIGN_OR_RETURN(const char* to, host.memory(static_cast<int>(*input)));
    EB_ASSIGN_OR_RETURN(const char* from, host.memory(static_cast<int>(program.inputs.size() + i)));
    EB_RETURN_IF_ERROR(copy_into(tensor::TensorView(before, to), tensor::TensorView(after, from),
                                 program.outputs[i].id));
  }
  return {};
}

}  // namespace errbridge::fusion::cpu
