#include <errbridge/tensor/nanobind.h>

namespace py = nanobind;

#include "views.h"

NB_MODULE(views_nanobind, m) { bind_views(m); }
