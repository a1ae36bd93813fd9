// A gather with no check, with a sink, and on a device with `assert`.
#include <embed/faults.h>

enum Check { kNone, kSink, kAssert };

template <Check check>
EB_IN_KERNEL void gather(long i, const float* table, long rows, long width, const long* ids,
                         float* out, errbridge::FaultSink* sink) {
  long index = ids[i];
  if (check == kSink && (index < 0 || index >= rows)) {
    embed::faults::no_such_row(sink, i, errbridge::TensorId{0}, index, rows);
    index = 0;
  }
#ifdef __CUDACC__
  if (check == kAssert) assert(index >= 0 && index < rows);
#endif
  for (long k = 0; k < width; ++k) out[i * width + k] = table[index * width + k];
}

#ifdef __CUDACC__

extern "C" __global__ void kernel(const float* table, long rows, const long* ids, float* out,
                                  errbridge::FaultSink* sink, long width) {
  gather<CHECK>(blockIdx.x * 256L + threadIdx.x, table, rows, WIDTH, ids, out, sink);
}

#else

template <Check check, long width>
void loop(int threads, long count, const float* table, long rows, const long* ids, float* out) {
  errbridge::FaultSink sink{};
#pragma omp parallel for num_threads(threads)
  for (long i = 0; i < count; ++i) gather<check>(i, table, rows, width, ids, out, &sink);
}

extern "C" void run(bool checked, long width, int threads, long count, const float* table,
                    long rows, const long* ids, float* out) {
  const auto of_scalars = checked ? loop<kSink, 1> : loop<kNone, 1>;
  const auto of_rows = checked ? loop<kSink, 16> : loop<kNone, 16>;
  (width == 1 ? of_scalars : of_rows)(threads, count, table, rows, ids, out);
}

#endif
