// Runs a whole plan on the host.
#pragma once

#include "cpu/interpreter.h"

namespace errbridge::fusion::cpu {

// What the front end does for a run.
class Host {
 public:
  virtual ~Host() = default;
  // The first element of one of the plan's buffers. Any but an input is allocated when first asked.
  virtual Result<char*> memory(int buffer) = 0;
  virtual void release(int buffer) = 0;
  virtual Status multiply(const Matmul& matmul) = 0;
  // Calls `kernel.run`. `work` is a rough count of its operations.
  virtual Result<Fault> run(const Interpreter& kernel, char* const* buffers, double work) = 0;
};

class Executable {
 public:
  explicit Executable(const Plan& plan);

  // On failure no input has been changed.
  Status run(Host& host) const;

 private:
  struct Stage {
    std::optional<Interpreter> kernel;
    std::vector<int> used, finished;  // Buffers.
    double work = 0;
  };

  Status write_back(Host& host) const;

  const Plan* plan_;
  std::vector<Stage> stages_;
};

}  // namespace errbridge::fusion::cpu
