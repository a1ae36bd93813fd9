// What generated kernels use, besides arithmetic.h.
using namespace arithmetic;

template <class T, int N>
struct alignas(sizeof(T) * N) Array {
  T at[N];
};

extern __shared__ Array<uint8_t, 16> shared[];

template <class T>
EB_ELEMENT T* shared_at(int64_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<uint8_t*>(shared) + offset);
}

// Combines one value from each thread of a block of any size, and gives the result to them all.
template <int Threads, class T, class Combine>
EB_ELEMENT T reduce_block(T own, Combine combine) {
  T* values = shared_at<T>(0);
  const int thread = threadIdx.x;
  values[thread] = own;
  for (int left = Threads; left > 1; left = (left + 1) / 2) {
    __syncthreads();
    if (thread < left / 2)
      values[thread] = combine(values[thread], values[thread + (left + 1) / 2]);
  }
  __syncthreads();
  const T result = values[0];
  __syncthreads();
  return result;
}

template <class T, class Bits>
EB_ELEMENT T from_bits(Bits bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
