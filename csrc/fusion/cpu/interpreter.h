// Runs one kernel on the host, a tile at a time, so that its intermediates stay in the cache.
#pragma once

#include <functional>

#include "cpu/loops.h"
#include "schedule/plan.h"

namespace errbridge::fusion::cpu {

// Asked between tiles whether to stop.
using Poll = std::function<Status()>;

// The first instruction that fails anywhere, and its value at the first element where it does.
struct Fault {
  int instruction = -1;
  int64_t value = 0;
};

// It never changes once built, so threads may share it.
class Interpreter {
 public:
  Interpreter(const Plan& plan, const Kernel& kernel);

  // `buffers` holds the first element of each of the plan's. It needs no name for anything, so it
  // can run while the front end's lock is released: a fault is left for `fault` to describe.
  Result<Fault> run(char* const* buffers, const Poll& poll) const;

 private:
  class Run;

  struct Slot {
    int64_t bytes = 0;   // Of one element.
    int64_t offset = 0;  // Of its tile, in the scratch memory.
    Loop loop = nullptr;
    Reducer reducer = nullptr;
    bool divides = false;
    int store = -1;  // A dense store, straight into which the value can be computed.
  };

  void assign_memory();

  const Plan* plan_;
  const Kernel* kernel_;
  std::vector<Slot> slots_;
  int64_t tile_rows_ = 1, tile_columns_ = 1;
  int64_t scratch_bytes_ = 0;
  int first_check_ = -1;  // The first instruction that can fault.
};

}  // namespace errbridge::fusion::cpu
