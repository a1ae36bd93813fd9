// The loops that the CPU back end strings together. Each works on dense arrays.
#pragma once

#include "ir/op.h"

namespace errbridge::fusion::cpu {

// Operands that the primitive does not have are ignored. `out` overlaps none of them.
using Loop = void (*)(void* out, const void* a, const void* b, const void* c, int64_t size);
// Gives one value for each row of `columns` elements.
using Reducer = void (*)(void* out, const void* rows, int64_t count, int64_t columns);

Loop pointwise_loop(Op op, DType operands);
Loop cast_loop(DType to, DType from);
// The C library's vectorized form of a primitive, or null where it or the processor has none.
Loop vector_math_loop(Op op, DType operands);
Reducer reducer(Op combine, DType dtype);

// Memory may hold any byte where a bool should be.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class T>
T load(const void* array, int64_t index) {
  return static_cast<T>(static_cast<const Stored<T>*>(array)[index]);
}

// Compiles a function for AVX2 as well, and picks one when the library loads.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define EB_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define EB_ALSO_FOR_AVX2
#endif

}  // namespace errbridge::fusion::cpu
