// Lets the macros take a `cudaError_t`: `EB_RETURN_IF_ERROR(cudaMalloc(&p, n), "for ", id);`.
#pragma once

#include <cuda_runtime_api.h>
#include <errbridge/interop/cuda.h>

EB_NAMESPACE_BEGIN

template <>
struct StatusTraits<cudaError_t> {
  static Status to_status(cudaError_t code, SourceLocation where) {
    return code == cudaSuccess ? Status() : from_cuda(code, cudaGetErrorName(code), where);
  }
};

EB_NAMESPACE_END
