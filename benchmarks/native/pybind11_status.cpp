#include <errbridge/breadcrumb.h>
#include <errbridge/pybind11.h>

#include "returning.h"

PYBIND11_MODULE(pybind11_status, m) {
  errbridge::def(m, "call", &returning<errbridge::Kind::Validation>);
  errbridge::def(m, "headline", &returning<errbridge::Standard::ValueError>);
  m.def("plain", &returning<errbridge::Kind::Validation>);
  m.def("breadcrumbs", [](int count, const std::string& name) {
    for (int i = 0; i < count; ++i) {
      EB_BREADCRUMB("copying input ", name);
      const Local local;
    }
  });
}
