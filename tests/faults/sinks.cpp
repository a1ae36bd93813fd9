// Fills and reads sinks as bytes, so that C++ and Python can be held to the same answers.
#include <embed/errors.h>
#include <errbridge/pybind11.h>

#include <cstring>

#include "../support/cuda_shim.h"

inline shim::Index blockDim{4};

#include "lookup.cu"

namespace py = pybind11;

namespace {

eb::FaultSink from(const std::string& bytes) {
  eb::FaultSink sink{};
  std::memcpy(&sink, bytes.data(), std::min(bytes.size(), sizeof sink));
  return sink;
}

py::bytes bytes_of(const eb::FaultSink& sink) {
  return {reinterpret_cast<const char*>(&sink), sizeof sink};
}

// Binds a function that takes a sink's bytes, and returns them after one more report.
template <class... Parameters, class Report>
void reporter(py::module_& module, const char* name, Report report) {
  module.def(name, [report](const std::string& bytes, long position, Parameters... values) {
    eb::FaultSink sink = from(bytes);
    report(&sink, position, values...);
    return bytes_of(sink);
  });
}

}  // namespace

PYBIND11_MODULE(sinks, module) {
  using embed::faults::bad_weight;
  using Sink = eb::FaultSink*;
  reporter<>(module, "diverged", embed::faults::diverged);
  reporter<int, long, long>(module, "no_such_row", [](Sink sink, long at, int id, auto... rest) {
    embed::faults::no_such_row(sink, at, eb::TensorId{id}, rest...);
  });
  reporter<float, double>(module, "bad_weight", [](Sink sink, long at, auto... rest) {
    bad_weight(sink, at, eb::TensorId{1}, rest...);
  });
  reporter<short>(module, "bad_weight_in_bag", [](Sink sink, long at, short bag) {
    bad_weight(sink, at, eb::TensorId{1}, 2.5, 2, bag);
  });
  reporter<>(module, "full_record", [](Sink sink, long at) {
    embed::faults::full_record(sink, at, INT64_MIN, UINT64_MAX, static_cast<signed char>(-1),
                               3U << 20, true, 1e300, eb::TensorId{0}, 1LL << 32);
  });
  // What a kernel built with another catalog, or a later version of this one, would write.
  reporter<unsigned long long>(module, "by_id", [](Sink sink, long at, unsigned long long id) {
    eb::in_kernel::report(sink, id, at);
  });

  module.def("lookup", [](std::uintptr_t table, long rows, long width, std::uintptr_t ids,
                          unsigned count, std::uintptr_t out) {
    eb::FaultSink sink{};
    Sink address = &sink;
    void* arguments[] = {&table, &rows, &width, &ids, &out, &address};
    shim::launch(lookup, count, 4, arguments);
    return bytes_of(sink);
  });

  eb::def(module, "check", [](const std::string& bytes) {
    eb::NameTable names;
    names.add(eb::TensorId{0}, "table");
    names.add(eb::TensorId{1}, "weights");
    return names.resolve(embed::faults::status(from(bytes)));
  });
}
