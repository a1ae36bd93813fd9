// Reads a PyTorch tensor, with no link to PyTorch. Its `__dlpack__` is slow, refuses tensors that
// require grad, exports a lazily negated one with the wrong sign, and one whose storage is freed
// with an address in no memory.
#pragma once

#include <errbridge/tensor/python/torch_quick.h>

EB_PYTHON_BEGIN
namespace detail {

// Whatever has a `shape` and a `dtype`, but cannot export its memory.
template <class Name>
Status read_description(PyObject* object, const Name& name, tensor::TensorView& view) {
  view = {};
  const std::string spelling = text_or_nothing(ask(object, "dtype").get());
  const auto dtype = tensor::find_dtype(std::string_view(spelling).substr(spelling.rfind('.') + 1));
  EB_CHECK(dtype, errors::unsupported_dtype(name, spelling));
  view.dtype = *dtype;
  EB_CHECK(read_dims(ask(object, "shape"), view.shape), errors::not_strided(name));
  view.set_row_major();
  view.device = tensor::parse_device(text_or_nothing(ask(object, "device").get()))
                    .value_or(tensor::Device::unplaced());
  return view.validate(name);
}

// `torch.Tensor`, if `object` is one.
inline Ref torch_class_of(PyObject* object) noexcept {
  if (base_named(Py_TYPE(object), "Tensor") == nullptr) return Ref();
  Ref type = ask(PyDict_GetItemString(PyImport_GetModuleDict(), "torch"), "Tensor");
  const bool matches = type && PyType_Check(type.get()) &&
                       PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(type.get()));
  return matches ? std::move(type) : Ref();
}

inline void find_torch_memory(PyObject* object, PyObject* plain_class, tensor::TensorView& view) {
  using tensor::Wrapper;
  if (view.device.type == tensor::DeviceType::Meta) return;
  // A subclass that handles every operation itself has no data to show.
  PyTypeObject* type = Py_TYPE(object);
  const Ref plain_handler = demand(plain_class, "__torch_dispatch__");
  if (demand(as_object(type), "__torch_dispatch__").get() != plain_handler.get()) {
    if (base_named(type, "FakeTensor") == nullptr)
      view.wrapper = {Wrapper::Subclass, type->tp_name, {}};
    return;
  }
  const Ref get_storage = demand(object, "untyped_storage");
  if (!get_storage) return;
  const Ref storage(PyObject_CallNoArgs(get_storage.get()));
  const Ref first = demand(storage.get(), "data_ptr", true);
  if (!first) {  // PyTorch's own refusal is a RuntimeError.
    if (PyErr_ExceptionMatches(PyExc_RuntimeError) == 0) return;
    PyErr_Clear();
    const Ref unwrap = ask(
        ask(PyDict_GetItemString(PyImport_GetModuleDict(), "torch"), "func").get(), "debug_unwrap");
    const Ref inner(unwrap ? PyObject_CallOneArg(unwrap.get(), object) : nullptr);
    if (inner && inner.get() != object) view.wrapper.kind = Wrapper::Transform;
    return;
  }
  const Ref address = demand(object, "data_ptr", true);
  const Py_ssize_t size = address ? PyObject_Length(storage.get()) : -1;
  if (size < 0) return;
  view.address = reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(address.get()));
  view.has_memory = view.address != 0;
  check_storage(reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(first.get())),
                static_cast<std::size_t>(size), view);
}

// Where PyTorch does not answer a question on which the meaning of the memory depends, its error
// is left pending.
template <class Name>
Status read_torch(PyObject* object, PyObject* plain_class, const Name& name,
                  tensor::TensorView& view) {
  using tensor::Quirk;
  if (known_torch_type(Py_TYPE(object)) == nullptr) remember_torch_type(object);
  EB_RETURN_IF_ERROR(read_description(object, name, view));
  if (view.device == tensor::Device::unplaced()) view.device.index = 0;  // A type that we lack.
  if (text_or_nothing(ask(object, "layout").get()) != "torch.strided" ||
      !read_dims(ask(object, "stride", true), view.strides)) {
    view.set_row_major();
    view.quirk = Quirk::NotStrided;
    return {};
  }
  EB_RETURN_IF_ERROR(view.validate(name));
  if (demand(object, "is_conj", true).get() == Py_True) view.quirk = Quirk::Conjugated;
  if (demand(object, "is_neg", true).get() == Py_True) view.quirk = Quirk::Negated;
  find_torch_memory(object, plain_class, view);
  return {};
}

}  // namespace detail
EB_PYTHON_END
