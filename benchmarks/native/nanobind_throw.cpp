#include <nanobind/nanobind.h>

#include "invalid.h"

NB_MODULE(nanobind_throw, m) { m.def("call", &throwing<invalid>); }
