#include <errbridge/pybind11.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "../../support/module.h"

namespace py = pybind11;

#include "functions.h"

FREE_THREADED_MODULE(arguments_pybind11, m) {
  wrongly_called::bind_functions(m);
  eb::def(
      m, "array", [](const py::array_t<double, py::array::c_style>&) {}, py::arg("x").noconvert());
  eb::def(m, "no_none", [](const py::object&) {}, py::arg("item").none(false));
  eb::def(
      m, "by_position", [](int a, int b) { return a + b; }, py::arg("a"), py::pos_only(),
      py::arg("b"));
  eb::def(
      m, "variadic", [](int, const py::args&, int, const py::kwargs&) {}, py::arg("first"),
      py::arg("last"));
}
