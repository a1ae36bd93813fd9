// A module that only includes the header, and calls nothing of ours as it starts.
#include <errbridge/pybind11.h>

#include "../support/module.h"

FREE_THREADED_MODULE(plain_only_ext, m) {
  m.def("fail", [] { EB_CHECK_OR_THROW(false, errbridge::error(errbridge::Kind::Layout, "no")); });
}
