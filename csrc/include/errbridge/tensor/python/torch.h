// Reads a PyTorch tensor, with no link to PyTorch. Its `__dlpack__` is slow, refuses tensors that
// require grad, exports a lazily negated one with the wrong sign, and one whose storage is freed
// with an address in no memory.
#pragma once

#include <errbridge/tensor/dlpack.h>
#include <errbridge/tensor/python/numpy.h>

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

// Holds `view` against the storage that starts at `first` and has `size` bytes. A storage can be
// resized under the tensors that view it.
inline void check_storage(std::uintptr_t first, std::size_t size, tensor::TensorView& view) {
  if (view.count() == 0) return;
  const auto span = static_cast<std::size_t>((reach(view).highest + 1) * size_of(view.dtype));
  const bool fits = span <= size && view.address - first <= size - span;
  if (!fits) view.quirk = tensor::Quirk::OutsideStorage;
  view.has_memory = fits && first != 0;
  if (!view.has_memory) view.address = 0;
}

// What is remembered of `torch.Tensor` and of `Parameter`. Like those types, it is never freed.
struct TorchType {
  Ref type;
  Ref is_neg, is_conj, storage;  // Methods of the tensor.
  Ref storage_address;           // A method of its storage.
  Ref dtype_name, int8, uint8;
  const tensor::dlpack::Exchange* exchange;
  const TorchType* next;
};
inline std::atomic<const TorchType*> torch_types{nullptr};

inline const TorchType* known_torch_type(PyTypeObject* type) noexcept {
  const TorchType* known = torch_types.load(std::memory_order_acquire);
  while (known != nullptr && known->type.get() != as_object(type)) known = known->next;
  return known;
}

// Subclasses are left out: they may come and go, and may not hold their own data.
inline void remember_torch_type(PyTypeObject* type) {
  PyObject* object = as_object(type);
  PyObject* torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (object != ask(torch, "Tensor").get() &&
      object != ask(ask(torch, "nn").get(), "Parameter").get()) {
    return;
  }
  const Ref capsule = ask(object, "__dlpack_c_exchange_api__");
  if (PyCapsule_IsValid(capsule.get(), "dlpack_exchange_api") == 0) return;
  const auto* exchange = static_cast<const tensor::dlpack::Exchange*>(
      PyCapsule_GetPointer(capsule.get(), "dlpack_exchange_api"));
  if (exchange->version.major != 1 || exchange->describe == nullptr) return;
  TorchType found{Ref::borrow(object),
                  demand(object, "is_neg"),
                  demand(object, "is_conj"),
                  demand(object, "untyped_storage"),
                  demand(demand(torch, "UntypedStorage").get(), "data_ptr"),
                  Ref(PyUnicode_InternFromString("dtype")),
                  demand(torch, "int8"),
                  demand(torch, "uint8"),
                  exchange,
                  torch_types.load()};
  if (PyErr_Occurred() != nullptr) return clear_unless_interrupt();
  auto* added = new TorchType(std::move(found));
  while (!torch_types.compare_exchange_weak(added->next, added)) {
  }
}

// Reads through DLPack's C interface, wherever that is sure to agree with `read_torch`.
template <class Name>
bool read_exchanged(PyObject* object, const TorchType& type, const Name& name,
                    tensor::TensorView& view) {
  using tensor::DeviceType;
  const auto call = [](const Ref& method, PyObject* self) {
    return Ref(PyObject_Vectorcall(method.get(), &self, 1, nullptr));
  };
  tensor::dlpack::Tensor described{};
  if (type.exchange->describe(object, &described) != 0) return false;
  if (!tensor::dlpack::read(described, 0, name, view).ok()) return false;
  // PyTorch calls a ROCm device `cuda`, and numbers some other devices in its own way.
  if (view.device.type == DeviceType::Rocm) view.device.type = DeviceType::Cuda;
  if (!view.device.is_host() && view.device.type != DeviceType::Cuda) return false;
  if (described.dtype.code <= 1 && described.dtype.bits == 8) {  // So are `int4` and its kin.
    const Ref dtype(PyObject_GetAttr(object, type.dtype_name.get()));
    if (dtype.get() != type.int8.get() && dtype.get() != type.uint8.get()) return false;
  }
  if (call(type.is_neg, object).get() != Py_False) return false;
  if (described.dtype.code == 5 && call(type.is_conj, object).get() != Py_False) return false;
  const Ref storage = call(type.storage, object);
  const Ref first = storage ? call(type.storage_address, storage.get()) : Ref();
  const Py_ssize_t size = first ? PyObject_Length(storage.get()) : -1;
  if (size < 0) return false;
  check_storage(reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(first.get())),
                static_cast<std::size_t>(size), view);
  return view.has_memory || view.count() == 0;
}

// False where the slow way has to be taken, as for a tensor that is sparse or on `meta`.
template <class Name>
bool read_torch_quickly(PyObject* object, const TorchType& type, const Name& name,
                        tensor::TensorView& view) {
  if (read_exchanged(object, type, name, view)) return true;
  clear_unless_interrupt();
  return false;
}

inline void find_torch_memory(PyObject* object, PyObject* plain_class, tensor::TensorView& view) {
  using tensor::Wrapper;
  if (view.device.type == tensor::DeviceType::Meta) return;
  // A subclass that handles every operation itself has no data to show.
  PyTypeObject* type = Py_TYPE(object);
  const Ref plain_handler = demand(plain_class, "__torch_dispatch__");
  if (demand(as_object(type), "__torch_dispatch__").get() != plain_handler.get()) {
    if (base_named(type, "FakeTensor") == nullptr)
      view.wrapper = {Wrapper::Subclass, type->tp_name};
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
  if (known_torch_type(Py_TYPE(object)) == nullptr) remember_torch_type(Py_TYPE(object));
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
