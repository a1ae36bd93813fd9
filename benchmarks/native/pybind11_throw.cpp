#include <pybind11/pybind11.h>

#include "invalid.h"

PYBIND11_MODULE(pybind11_throw, m) { m.def("call", &throwing<invalid>); }
