// Recording a fusion's definition.
#include "bound_fusion.h"

namespace errbridge::bindings {
namespace {

using fusion::ValueId;
// An integer, or a scalar's ID in a tuple of its own.
using Integers = std::vector<std::variant<int64_t, std::tuple<ValueId>>>;

// `source(id)` gives a value's name, or None, and its `CallSite`. An error is being reported when
// it is called, so whatever goes wrong in it leaves the value unnamed.
std::unique_ptr<BoundFusion> create(const py::function& source) {
  return std::make_unique<BoundFusion>([source](ValueId id) {
    TensorOrigin origin;
    const Result<py::tuple> found = call<py::tuple>(source, id);
    if (!found.ok()) return origin;
    origin.name = (*found)[0].cast<std::string>();
    origin.span = python::CallSite((*found)[1].ptr()).span();
    return origin;
  });
}

Status add(BoundFusion& self, fusion::Value value) {
  return self.fusion.resolve(self.fusion.add(std::move(value)));
}

Status check_ids(const BoundFusion& self, const std::vector<ValueId>& ids) {
  for (const ValueId id : ids) {
    EB_ASSERT(id >= 0 && static_cast<size_t>(id) < self.fusion.definition().values.size());
  }
  return {};
}

Status add_tensor(BoundFusion& self, const tensor::Spec& spec,
                  std::vector<std::optional<bool>> contiguity, std::vector<int64_t> stride_order) {
  EB_ASSERT(spec.shape && spec.dtypes.size() == 1);
  return add(self, fusion::TensorInput{self.positions++, spec, std::move(contiguity),
                                       std::move(stride_order)});
}

// The elements of a vector input share one position, which its last one uses up.
Status add_scalar(BoundFusion& self, const std::string& dtype, int element, int length) {
  EB_ASSIGN_OR_RETURN(const auto type, tensor::parse_dtype(dtype));
  const size_t position = element + 1 == length ? self.positions++ : self.positions;
  return add(self, fusion::ScalarInput{position, type, element, length});
}

Status add_literal(BoundFusion& self, py::handle number, const std::optional<std::string>& dtype) {
  const std::optional<fusion::Scalar> value = to_scalar(number);
  EB_CHECK(value, errors::invalid_setting("value",
                                          "of type " + std::string(Py_TYPE(number.ptr())->tp_name),
                                          "a number, and if an integer then of at most 64 bits"));
  fusion::DType type = fusion::type_of(*value);
  if (dtype) {
    EB_ASSIGN_OR_RETURN(type, tensor::parse_dtype(*dtype));
  }
  return add(self, fusion::Literal{*value, type});
}

Status add_operation(BoundFusion& self, std::string kind, std::string spelling,
                     std::vector<ValueId> operands, const std::vector<Integers>& arguments,
                     const std::optional<std::string>& dtype) {
  EB_RETURN_IF_ERROR(check_ids(self, operands));
  fusion::Operation operation{std::move(kind), std::move(spelling), std::move(operands), {}, {}};
  for (const Integers& argument : arguments) {
    std::vector<fusion::Number>& numbers = operation.arguments.emplace_back();
    for (const auto& item : argument) {
      const auto* literal = std::get_if<int64_t>(&item);
      numbers.push_back(literal != nullptr ? fusion::Number{*literal}
                                           : fusion::Number{0, std::get<0>(std::get<1>(item))});
      if (literal == nullptr) EB_RETURN_IF_ERROR(check_ids(self, {numbers.back().scalar}));
    }
  }
  if (dtype) {
    EB_ASSIGN_OR_RETURN(operation.dtype, tensor::parse_dtype(*dtype));
  }
  return add(self, std::move(operation));
}

Status add_output(BoundFusion& self, ValueId value, std::optional<ValueId> alias,
                  std::optional<std::vector<int64_t>> stride_order) {
  EB_RETURN_IF_ERROR(check_ids(self, {value, alias.value_or(value)}));
  return self.fusion.resolve(
      self.fusion.add_output({value, alias.value_or(fusion::kNoValue), std::move(stride_order)}));
}

// None for a faulty value. Otherwise its dtype and its declared shape.
Result<std::optional<std::tuple<std::string_view, fusion::Sizes>>> describe_value(
    const BoundFusion& self, ValueId id) {
  EB_RETURN_IF_ERROR(check_ids(self, {id}));
  const fusion::Typed& typed = self.fusion.declared().typed(id);
  if (typed.node < 0) return std::nullopt;
  fusion::Sizes shape;
  for (const fusion::Dim& dim : typed.shape) shape.push_back(dim.size);
  return std::tuple(dtype_name(typed.dtype), shape);
}

}  // namespace

std::optional<fusion::Scalar> to_scalar(py::handle number) {
  PyObject* object = number.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyComplex_Check(object)) {
    return fusion::Complex<double>{PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)};
  }
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return value;
    const uint64_t large = PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred() == nullptr) return large;
    PyErr_Clear();
    return std::nullopt;
  }
  if (!py::isinstance(number, py::module_::import("numpy").attr("generic"))) return std::nullopt;
  const py::object item = number.attr("item")();
  return Py_TYPE(item.ptr()) == Py_TYPE(object) ? std::nullopt : to_scalar(item);
}

void bind_definition(py::module_& module) {
  py::class_<BoundFusion> fusion(module, "Fusion", py::module_local());
  fusion.def(py::init(&create));
  fusion.def("__len__",
             [](const BoundFusion& self) { return self.fusion.definition().values.size(); });
  def(fusion, "add_tensor", &add_tensor);
  def(fusion, "add_scalar", &add_scalar);
  def(fusion, "add_literal", &add_literal);
  def(fusion, "add_operation", &add_operation);
  def(fusion, "add_faulty", [](BoundFusion& self) { return add(self, fusion::Faulty{}); });
  def(fusion, "add_output", &add_output);
  def(fusion, "describe", &describe_value);
  def(fusion, "is_scalar", [](const BoundFusion& self, ValueId id) -> Result<bool> {
    EB_RETURN_IF_ERROR(check_ids(self, {id}));
    return self.fusion.declared().typed(id).is_scalar;
  });
  def(fusion, "finish",
      [](BoundFusion& self) { return self.fusion.resolve(self.fusion.finish()); });
  def(module, "nearest", &tensor::nearest);
}

}  // namespace errbridge::bindings
