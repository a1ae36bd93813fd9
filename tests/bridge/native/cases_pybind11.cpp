#include <errbridge/pybind11.h>
#include <pybind11/functional.h>
#include <pybind11/stl.h>

namespace py = pybind11;

#include "cases.h"

PYBIND11_MODULE(cases_pybind11, m, py::mod_gil_not_used()) { bind_cases(m); }
