// A module that only includes the header, and calls nothing of ours as it starts.
#include <errbridge/pybind11.h>

PYBIND11_MODULE(plain_only_ext, m, pybind11::mod_gil_not_used()) {
  m.def("fail", [] { EB_CHECK_OR_THROW(false, errbridge::error(errbridge::Kind::Layout, "no")); });
}
