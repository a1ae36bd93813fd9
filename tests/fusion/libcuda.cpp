// The shell of a stand-in for NVIDIA's driver. Its functions are in support/cuda_driver.py.
extern "C" {

void* (*find_function)(const char* name, int version) = nullptr;

// cuda-core calls this one after Python has ended.
int cuDevicePrimaryCtxRelease(int /*device*/) { return 0; }

int cuGetProcAddress_v2(const char* name, void** function, int version,
                        unsigned long long /*flags*/, int* status) {
  *function = find_function(name, version);
  if (status != nullptr) *status = *function == nullptr ? 1 : 0;
  return 0;
}
}
