// Moves part of a walk between a buffer and a dense array.
#pragma once

#include "schedule/plan.h"

namespace errbridge::fusion::cpu {

// The positions from `first` on, `size` of them, with elements of `bytes` bytes.
struct Span {
  int64_t first;
  int64_t size;
  int64_t bytes;
};

void read(const Access& walk, const char* buffer, Span span, char* out);
void write(const Access& walk, char* buffer, Span span, const char* values);
// The offsets themselves.
void offsets(const Access& walk, Span span, int64_t* out);
// Each of `count` values, `times` times over.
void repeat(const char* values, int64_t count, int64_t times, int64_t bytes, char* out);
// Returns how many indices were in range before the first that was not.
int64_t gather(const Instruction& instruction, const char* buffer, Span span,
               const int64_t* indices, char* out);

}  // namespace errbridge::fusion::cpu
