#include <errbridge/tensor/nanobind.h>
#include <nanobind/stl/vector.h>

namespace py = nanobind;

#include "views.h"

NB_MODULE(views_nanobind, m) { bind_views(m); }
