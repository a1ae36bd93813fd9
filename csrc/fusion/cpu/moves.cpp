#include "cpu/moves.h"

#include <array>
#include <cstring>

namespace errbridge::fusion::cpu {
namespace {

// Calls `visit(done, offset, size)` for each run of the span along the walk's innermost axis.
template <class Visit>
void for_runs(const Access& walk, Span span, const Visit& visit) {
  const size_t last = walk.shape.size() - 1;
  std::array<int64_t, tensor::kMaxRank> index;
  int64_t offset = walk.offset;
  for (size_t axis = last + 1; axis-- > 0;) {
    index[axis] = span.first % walk.shape[axis];
    span.first /= walk.shape[axis];
    offset += index[axis] * walk.strides[axis];
  }
  for (int64_t done = 0;;) {
    const int64_t size = std::min(span.size - done, walk.shape[last] - index[last]);
    visit(done, offset, size);
    done += size;
    if (done == span.size) return;
    offset -= std::exchange(index[last], 0) * walk.strides[last];
    size_t axis = last - 1;
    for (; index[axis] + 1 == walk.shape[axis]; --axis) {
      offset -= std::exchange(index[axis], 0) * walk.strides[axis];
    }
    ++index[axis];
    offset += walk.strides[axis];
  }
}

// Calls `function` with the size as a constant, so that each `memcpy` becomes one instruction.
template <class Function>
void with_size(int64_t bytes, const Function& function) {
  if (bytes == 1) return function(std::integral_constant<int64_t, 1>());
  if (bytes == 2) return function(std::integral_constant<int64_t, 2>());
  if (bytes == 4) return function(std::integral_constant<int64_t, 4>());
  if (bytes == 8) return function(std::integral_constant<int64_t, 8>());
  return function(std::integral_constant<int64_t, 16>());
}

template <int64_t Bytes>
void copy(char* __restrict to, int64_t to_step, const char* from, int64_t from_step, int64_t size) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, size * Bytes);
  } else if (to_step == 1 && from_step == 0) {
    for (int64_t i = 0; i < size; ++i) std::memcpy(to + i * Bytes, from, Bytes);
  } else {
    for (int64_t i = 0; i < size; ++i) {
      std::memcpy(to + i * to_step * Bytes, from + i * from_step * Bytes, Bytes);
    }
  }
}

}  // namespace

void read(const Access& walk, const char* buffer, Span span, char* out) {
  with_size(span.bytes, [&]<class Size>(Size bytes) {
    for_runs(walk, span, [&](int64_t done, int64_t offset, int64_t size) {
      copy<Size::value>(out + done * bytes, 1, buffer + offset * bytes, walk.strides.back(), size);
    });
  });
}

void write(const Access& walk, char* buffer, Span span, const char* values) {
  with_size(span.bytes, [&]<class Size>(Size bytes) {
    for_runs(walk, span, [&](int64_t done, int64_t offset, int64_t size) {
      copy<Size::value>(buffer + offset * bytes, walk.strides.back(), values + done * bytes, 1,
                        size);
    });
  });
}

void offsets(const Access& walk, Span span, int64_t* out) {
  for_runs(walk, span, [&](int64_t done, int64_t offset, int64_t size) {
    for (int64_t i = 0; i < size; ++i) out[done + i] = offset + i * walk.strides.back();
  });
}

void repeat(const char* values, int64_t count, int64_t times, int64_t bytes, char* out) {
  with_size(bytes, [&]<class Size>(Size size) {
    for (int64_t i = 0; i < count; ++i) {
      copy<Size::value>(out + i * times * size, 1, values + i * size, 0, times);
    }
  });
}

int64_t gather(const Instruction& instruction, const char* buffer, Span span,
               const int64_t* indices, char* out) {
  for (int64_t i = 0; i < span.size; ++i) {
    if (indices[i] < 0 || indices[i] >= instruction.extent) return i;
  }
  const int64_t step = instruction.walk.strides.back();
  with_size(span.bytes, [&](auto bytes) {
    for_runs(instruction.walk, span, [&](int64_t done, int64_t offset, int64_t size) {
      for (int64_t i = 0; i < size; ++i) {
        const int64_t from = offset + i * step + indices[done + i] * instruction.stride;
        std::memcpy(out + (done + i) * bytes, buffer + from * bytes, bytes);
      }
    });
  });
  return span.size;
}

}  // namespace errbridge::fusion::cpu
