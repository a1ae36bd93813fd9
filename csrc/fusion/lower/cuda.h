// A scheduled kernel as CUDA C++.
#pragma once

#include "schedule/schedule.h"

namespace errbridge::fusion {

struct CudaKernel {
  std::string name;
  std::string source;  // Complete, and specialised to the plan's sizes and strides.
  // One parameter for each: a pointer, or the element itself for an input that is passed by value.
  std::vector<int> buffers;
  // Whether a last parameter points to two zeroed int64s. After a fault they hold the instruction's
  // index plus one, and the value, for `fault`.
  bool can_fault = false;
  std::vector<ValueId> operations;  // The user's, whose lines the source refers to.
};

CudaKernel lower(const Plan& plan, int step, const Mapping& mapping);

}  // namespace errbridge::fusion
