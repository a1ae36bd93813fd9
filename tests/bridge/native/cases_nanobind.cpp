#include <errbridge/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace py = nanobind;

#include "cases.h"

NB_MODULE(cases_nanobind, m) { bind_cases(m); }
