#include <errbridge/nanobind.h>

namespace py = nanobind;

#include "kernels.h"

NB_MODULE(kernels_nanobind, m) { bind_kernels(m); }
