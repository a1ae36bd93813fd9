#include <errbridge/pybind11.h>

namespace py = pybind11;

#include "kernels.h"

PYBIND11_MODULE(kernels_ext, m) { bind_kernels(m); }
