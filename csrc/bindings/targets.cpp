// Targets and launches.
#include <errbridge/interop/cuda.h>
#include <errbridge/tensor/launch.h>

#include "module.h"

namespace errbridge::bindings {

void bind_targets(py::module_& module) {
  using tensor::Limits;
  using tensor::Target;
  using Sizes = std::vector<int64_t>;

  py::class_<Limits>(module, "Limits", py::module_local())
      .def(py::init<>())
      .def_readwrite("threads_per_block", &Limits::threads_per_block)
      .def_readwrite("block", &Limits::block)
      .def_readwrite("grid", &Limits::grid)
      .def_readwrite("warp_size", &Limits::warp_size)
      .def_readwrite("shared_bytes", &Limits::shared_bytes)
      .def_readwrite("static_shared_bytes", &Limits::static_shared_bytes)
      .def_readwrite("registers_per_thread", &Limits::registers_per_thread)
      .def_readwrite("registers_per_block", &Limits::registers_per_block)
      .def_readwrite("parameter_bytes", &Limits::parameter_bytes);

  py::class_<Target> target(module, "Target", py::module_local());
  target.def(init(&Target::parse))
      .def_static("measured", &Target::measured)
      .def_property_readonly("name", &Target::name)
      .def_property_readonly("major", &Target::major)
      .def_property_readonly("minor", &Target::minor)
      .def_property_readonly("arch", &Target::arch)
      .def_property_readonly("is_device", &Target::is_device)
      .def_property_readonly("emulates", &Target::emulates)
      .def_property_readonly("memory_bytes", &Target::memory_bytes)
      .def_property_readonly("features", &Target::features)
      .def_property_readonly("limits", [](const Target& self) { return self.limits(); });
  def(target, "supports",
      [](const Target& self, const std::string& what) { return self.supports(what); });
  def(target, "require",
      [](const Target& self, const std::string& what, const std::vector<std::string>& tensors) {
        return self.require(what, tensors);
      });
  def(target, "check_binary", &Target::check_binary);
  def(target, "check_compiler", &Target::check_compiler);
  def(target, "check_launch",
      [](const Target& self, const Sizes& grid, const Sizes& block, int64_t dynamic_bytes,
         int64_t static_bytes, int64_t registers) {
        return check_launch(self, {grid, block, dynamic_bytes, static_bytes, registers});
      });
  def(module, "check_driver", &tensor::check_driver);
  def(module, "check_cuda",
      [](int number, const std::string& name) { return from_cuda(number, name); });
}

}  // namespace errbridge::bindings
