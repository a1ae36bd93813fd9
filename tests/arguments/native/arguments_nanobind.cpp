#include <errbridge/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace py = nanobind;

#include "functions.h"

NB_MODULE(arguments_nanobind, m) {
  wrongly_called::bind_functions(m);
  eb::def(m, "array", [](const py::ndarray<double, py::c_contig>&) {}, py::arg("x").noconvert());
  eb::def(m, "no_none", [](const py::object&) {}, py::arg("item"));
  eb::def(m, "by_position", [](int a, int b) { return a + b; }, py::arg(), py::arg("b"));
  eb::def(
      m, "variadic", [](int, const py::args&, int, const py::kwargs&) {}, py::arg("first"),
      py::arg("args"), py::arg("last"), py::arg("kwargs"));
}
