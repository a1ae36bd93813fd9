#include <errbridge/pybind11.h>
#include <pybind11/stl.h>

#include <catalog.h>

#include <vector>

namespace eb = errbridge;

namespace {

std::vector<int> count(const std::vector<int>& values, int bins) {
  if (bins < 1) throw eb::Exception(histogram::errors::no_bins(bins));
  std::vector<int> counts(static_cast<std::size_t>(bins));
  for (const int value : values) {
    if (value < 0 || value >= bins) {
      throw eb::Exception(histogram::errors::no_such_bin(value, bins - 1));
    }
    ++counts[static_cast<std::size_t>(value)];
  }
  return counts;
}

}  // namespace

PYBIND11_MODULE(_core, m) { m.def("count", &count); }
