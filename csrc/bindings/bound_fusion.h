// The state behind one `FusionDefinition`.
#pragma once

#include <map>

#include "cpu/executable.h"
#include "fusion.h"
#include "sources.h"

namespace errbridge::bindings {

// A program prepared for one set of shapes.
struct Prepared {
  fusion::Scheduled scheduled;
  std::optional<fusion::cpu::Executable> on_host{};
  std::vector<py::tuple> layouts{};  // With `on_host`: `layout_of` each buffer.
};

struct BoundFusion {
  Sources sources;
  fusion::Fusion fusion{sources};
  // The definition's mistakes until it ends, each with the value that it refused, if any.
  std::vector<std::pair<fusion::ValueId, Status>> mistakes;
  size_t positions = 0;  // How many inputs a call has.
  // What has run on the host, by all that was checked about its inputs.
  std::map<std::vector<int64_t>, std::shared_ptr<const Prepared>> plans;

  explicit BoundFusion(const py::object& front_end) : sources(front_end) {}
};

using Coordinates = std::map<std::string, int64_t>;

// A Python or NumPy number, in the widest type of its category.
std::optional<fusion::Scalar> to_scalar(py::handle number);

}  // namespace errbridge::bindings
