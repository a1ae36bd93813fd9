#include <errbridge/nanobind.h>

#include "returning.h"

NB_MODULE(nanobind_status, m) { m.def("call", &returning<errbridge::Kind::Validation>); }
