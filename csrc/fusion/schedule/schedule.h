// How each kernel of a plan maps onto a GPU.
#pragma once

#include <errbridge/tensor/launch.h>

#include "schedule/plan.h"

namespace errbridge::fusion {

// What the user insists on. Whatever is left open, the scheduler chooses, and never fails to.
struct Schedule {
  std::optional<int64_t> block;
  std::optional<int64_t> vectorize;
  std::optional<bool> persistent;
  std::optional<int64_t> index_bits;

  // Success if it makes sense, and suits the target whatever the program.
  Status check(const tensor::Target& target) const;
};

struct Mapping {
  // Where a row's inputs stay between passes. With none, each pass reads them again.
  enum class Cache : uint8_t { None, Registers, Shared };

  int64_t grid = 1;
  int64_t block = 1;
  int64_t vector = 1;
  int64_t index_bits = 64;
  int64_t shared_bytes = 0;
  bool block_per_row = false;  // Otherwise each thread takes a whole row, or a vector of elements.
  Cache cache = Cache::None;
  std::vector<int> cached;  // The loads that stay.
};

// Each thread's share of the scratch memory through which a block combines its partial results.
int64_t scratch_bytes(const Plan& plan, const Kernel& kernel);

// One mapping for each step; that of a matrix product means nothing.
Result<std::vector<Mapping>> schedule(const Plan& plan, const tensor::Target& target,
                                      const Schedule& wanted);

}  // namespace errbridge::fusion
