#include <errbridge/pybind11.h>
#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "../../support/module.h"

namespace py = pybind11;

template <class E>
void register_exception(py::module_& m, const char* name, PyObject* base) {
  py::register_local_exception<E>(m, name, base);
}

#include "cases.h"

FREE_THREADED_MODULE(cases_pybind11, m) { bind_cases(m); }
