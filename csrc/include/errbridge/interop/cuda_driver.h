// Lets the macros take a `CUresult`: `EB_RETURN_IF_ERROR(cuLaunchKernel(...));`.
#pragma once

#include <cuda.h>
#include <errbridge/interop/cuda.h>

EB_NAMESPACE_BEGIN

template <>
struct StatusTraits<CUresult> {
  static Status to_status(CUresult code, SourceLocation where) {
    if (code == CUDA_SUCCESS) return {};
    const char* name = nullptr;
    if (cuGetErrorName(code, &name) == CUDA_SUCCESS) return from_cuda(code, name, where);
    return from_cuda(code, "CUresult " + std::to_string(code), where);
  }
};

EB_NAMESPACE_END
