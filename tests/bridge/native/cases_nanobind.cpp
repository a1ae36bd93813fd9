#include <errbridge/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace py = nanobind;

template <class E>
void register_exception(py::module_& m, const char* name, PyObject* base) {
  py::exception<E>(m, name, base);
}

#include "cases.h"

NB_MODULE(cases_nanobind, m) { bind_cases(m); }
