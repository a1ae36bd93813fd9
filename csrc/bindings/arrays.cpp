// Describing, checking and copying arrays.
#include <errbridge/tensor/copy.h>
#include <errbridge/tensor/python/array.h>

#include "checker.h"
#include "mesh.h"

namespace errbridge::bindings {
namespace {

using tensor::Spec;
using Extents = std::vector<std::variant<int64_t, std::string>>;

py::tuple to_tuple(const tensor::Dims& dims) { return {py::cast(dims.to_vector())}; }

// As `TensorInfo.__errbridge_tensor__`.
py::tuple pack(const tensor::TensorInfo& info) {
  return py::make_tuple(dtype_name(info.dtype), device_name(info.device), to_tuple(info.shape),
                        to_tuple(info.strides),
                        py::make_tuple(static_cast<int64_t>(info.address), info.writable,
                                       static_cast<int>(info.quirk)));
}

Result<py::tuple> describe_array(py::handle object, const std::string& name) {
  python::Array array;
  EB_RETURN_IF_ERROR(array.read_unwatched(object.ptr(), name));
  return pack(array.view);
}

Result<py::tuple> make_info(const std::vector<int64_t>& shape, const std::string& dtype,
                            const std::string& device,
                            const std::optional<std::vector<int64_t>>& strides, int64_t address,
                            bool writable) {
  EB_ASSIGN_OR_RETURN(const auto prim, tensor::parse_dtype(dtype));
  EB_ASSIGN_OR_RETURN(const auto place, tensor::parse_device(device));
  EB_ASSIGN_OR_RETURN(auto info, tensor::TensorInfo::make(shape, prim, place, strides,
                                                          static_cast<uintptr_t>(address)));
  info.writable = writable;
  return pack(info);
}

Result<py::tuple> layout_facts(py::handle object) {
  python::Array array;
  EB_RETURN_IF_ERROR(array.read_unwatched(object.ptr(), TensorId{}));
  const tensor::TensorInfo& info = array.view;
  return py::make_tuple(is_contiguous(info), overlaps_itself(info), largest_offset(info));
}

Result<Spec> make_spec(const std::vector<std::string>& dtypes, const std::optional<Extents>& shape,
                       const std::optional<std::string>& device, bool contiguous, int64_t align,
                       bool writable, bool may_overlap, int index_bits, const MeshAxes& mesh,
                       const Shards& shards) {
  Spec spec;
  for (const std::string& name : dtypes) {
    EB_ASSIGN_OR_RETURN(spec.dtypes.emplace_back(), tensor::parse_dtype(name));
  }
  if (shape) {
    spec.shape.emplace();
    for (const auto& extent : *shape) {
      std::visit([&](const auto& given) { spec.shape->emplace_back(given); }, extent);
    }
  }
  if (device) {
    EB_ASSIGN_OR_RETURN(spec.device, tensor::parse_device(*device, tensor::Device::kAny));
  }
  spec.contiguous = contiguous;
  spec.align = align;
  spec.writable = writable;
  spec.may_overlap = may_overlap;
  spec.index_bits = index_bits;
  spec.mesh = to_mesh(mesh);
  spec.shards = to_shards(shards);
  EB_RETURN_IF_ERROR(spec.validate());
  return spec;
}

Result<py::object> checker(const std::vector<std::pair<std::string, Spec>>& specs,
                           const std::optional<std::vector<std::pair<int, bool>>>& places) {
  std::vector<tensor::Parameter> parameters;
  for (const auto& [name, spec] : specs) parameters.push_back({name, spec});
  tensor::Signature signature(std::move(parameters));
  EB_RETURN_IF_ERROR(signature.status());
  std::optional<std::vector<Binding>> bindings;
  if (places) {
    EB_ASSERT(places->size() == specs.size());
    bindings.emplace();
    for (const auto& [position, optional] : *places) bindings->push_back({position, optional});
  }
  return make_checker(std::move(signature), std::move(bindings));
}

Status copy(py::handle dst, const std::string& dst_name, py::handle src, const std::string& name,
            const std::string& help) {
  python::Array to, from;
  EB_RETURN_IF_ERROR(to.read_unwatched(dst.ptr(), dst_name, 0), "in the destination of the copy");
  EB_RETURN_IF_ERROR(from.read_unwatched(src.ptr(), name, 1), "in the source of the copy");
  {
    const py::gil_scoped_release released;
    EB_RETURN_IF_ERROR(tensor::detail::copy_named(to.view, dst_name, from.view, name, help));
  }
  return to.count_write();
}

Result<std::pair<int64_t, int64_t>> dtype_facts(const std::string& name) {
  EB_ASSIGN_OR_RETURN(const auto dtype, tensor::parse_dtype(name));
  return std::pair(size_of(dtype), alignment_of(dtype));
}

}  // namespace

void bind_arrays(py::module_& module) {
  py::class_<Spec>(module, "Spec", py::module_local()).def(init(&make_spec));
  def(module, "checker", &checker);
  def(module, "copy", &copy);
  def(module, "describe", &describe_array);
  def(module, "dtype_facts", &dtype_facts);
  def(module, "layout_facts", &layout_facts);
  def(module, "make_info", &make_info);
  def(module, "check_mesh", [](const MeshAxes& axes) { return to_mesh(axes).validate(); });
}

}  // namespace errbridge::bindings
