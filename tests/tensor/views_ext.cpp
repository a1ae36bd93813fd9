#include <errbridge/tensor/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;

#include "views.h"

PYBIND11_MODULE(views_ext, m) { bind_views(m); }
