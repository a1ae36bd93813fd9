// A module that includes a generated header, and none of the bridge's for Python.
#include <pybind11/pybind11.h>

#include <errbridge/errors/checks.h>

PYBIND11_MODULE(generated_only_ext, m, pybind11::mod_gil_not_used()) {
  m.def("fail", [] { throw errbridge::Exception(errbridge::errors::read_only("out")); });
}
