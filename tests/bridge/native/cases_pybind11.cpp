#include <errbridge/pybind11.h>
#include <pybind11/functional.h>
#include <pybind11/stl.h>

namespace py = pybind11;

template <class E>
void register_exception(py::module_& m, const char* name, PyObject* base) {
  py::register_local_exception<E>(m, name, base);
}

#include "cases.h"

PYBIND11_MODULE(cases_pybind11, m, py::mod_gil_not_used()) { bind_cases(m); }
