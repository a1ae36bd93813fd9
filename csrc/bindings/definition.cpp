// Recording a fusion's definition.
#include "bound_fusion.h"

namespace errbridge::bindings {
namespace {

using fusion::ValueId;
// An integer, or a scalar's ID in a tuple of its own.
using Integers = std::vector<std::variant<int64_t, std::tuple<ValueId>>>;

// False for a mistake. A later value may share a name with those in it, so it waits for `finish`.
Result<bool> accepted(BoundFusion& self, ValueId value, Status status) {
  if (status.ok()) return true;
  self.mistakes.emplace_back(value, std::move(status));
  return false;
}

Result<bool> add(BoundFusion& self, fusion::Value value) {
  const size_t id = self.fusion.definition().values.size();
  Status status = self.fusion.add(std::move(value));
  if (self.fusion.definition().values.size() == id) return status;
  return accepted(self, static_cast<ValueId>(id), std::move(status));
}

// For a definition that has failed, the exception of each mistake, or None for one that repeats.
Result<py::list> finish(BoundFusion& self, bool has_failed) {
  py::list exceptions;
  if (!has_failed) {
    EB_RETURN_IF_ERROR(self.fusion.resolve(self.fusion.finish()));
    return exceptions;
  }
  const fusion::Program& program = self.fusion.declared().program();
  std::vector<Status> errors;
  for (const auto& [value, status] : std::exchange(self.mistakes, {})) {
    errors.push_back(value == fusion::kNoValue ? status : program.at(value, status));
  }
  for (const Status& error : self.sources.resolve(program, std::move(errors))) {
    PyObject* exception = error.ok() ? py::none().release().ptr() : python::to_exception(error);
    if (exception == nullptr) return python::fetch_error();
    exceptions.append(py::reinterpret_steal<py::object>(exception));
  }
  return exceptions;
}

Status check_ids(const BoundFusion& self, const std::vector<ValueId>& ids) {
  for (const ValueId id : ids) {
    EB_ASSERT(id >= 0 && static_cast<size_t>(id) < self.fusion.definition().values.size());
  }
  return {};
}

Result<bool> add_tensor(BoundFusion& self, const tensor::Spec& spec,
                        std::vector<std::optional<bool>> contiguity,
                        std::vector<int64_t> stride_order) {
  EB_ASSERT(spec.shape && spec.dtypes.size() == 1);
  return add(self, fusion::TensorInput{self.positions++, spec, std::move(contiguity),
                                       std::move(stride_order)});
}

// The elements of a vector input share one position, which its last one uses up.
Result<bool> add_scalar(BoundFusion& self, const std::string& dtype, int element, int length) {
  EB_ASSIGN_OR_RETURN(const auto type, tensor::parse_dtype(dtype));
  const size_t position = element + 1 == length ? self.positions++ : self.positions;
  return add(self, fusion::ScalarInput{position, type, element, length});
}

Result<bool> add_literal(BoundFusion& self, py::handle number,
                         const std::optional<std::string>& dtype) {
  const std::optional<fusion::Scalar> value = to_scalar(number);
  EB_CHECK(value, errors::invalid_setting("value",
                                          "of type " + std::string(Py_TYPE(number.ptr())->tp_name),
                                          "a number, and if an integer then of at most 64 bits"));
  fusion::DType type = fusion::type_of(*value);
  if (dtype) {
    EB_ASSIGN_OR_RETURN(type, tensor::parse_dtype(*dtype));
  }
  return add(self, fusion::Literal{*value, type, dtype.has_value()});
}

Result<bool> add_operation(BoundFusion& self, std::string kind, std::string spelling,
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

Result<bool> add_output(BoundFusion& self, ValueId value, std::optional<ValueId> alias,
                        std::optional<std::vector<int64_t>> stride_order) {
  EB_RETURN_IF_ERROR(check_ids(self, {value, alias.value_or(value)}));
  return accepted(
      self, fusion::kNoValue,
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
    PyErr_Clear();  // It can only be an OverflowError.
    return std::nullopt;
  }
  // By its name, since nothing can be imported at shutdown.
  const py::tuple bases = py::reinterpret_borrow<py::tuple>(Py_TYPE(object)->tp_mro);
  const bool is_numpys = std::any_of(bases.begin(), bases.end(), [](py::handle base) {
    return std::string_view(reinterpret_cast<PyTypeObject*>(base.ptr())->tp_name) ==
           "numpy.generic";
  });
  if (!is_numpys) return std::nullopt;
  const py::object item = number.attr("item")();
  return Py_TYPE(item.ptr()) == Py_TYPE(object) ? std::nullopt : to_scalar(item);
}

void bind_definition(py::module_& module) {
  py::class_<BoundFusion> fusion(module, "Fusion", py::module_local());
  fusion.def(py::init<const py::object&>());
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
  def(fusion, "finish", &finish);
  def(module, "nearest", &tensor::nearest);
}

}  // namespace errbridge::bindings
