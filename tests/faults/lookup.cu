#include <embed/faults.h>

namespace eb = errbridge;

// Each block copies one row of `table` to `out`.
extern "C" __global__ void lookup(const float* table, long rows, long width, const long* ids,
                                  float* out, eb::FaultSink* sink) {
  const long i = blockIdx.x;
  const long index = ids[i];
  const bool is_valid = index >= 0 && index < rows;
  if (!is_valid && threadIdx.x == 0) {
    embed::faults::no_such_row(sink, /*position=*/i, eb::TensorId{0}, index, rows);
  }
  for (long k = threadIdx.x; k < width; k += blockDim.x) {
    out[i * width + k] = is_valid ? table[index * width + k] : 0;
  }
}
