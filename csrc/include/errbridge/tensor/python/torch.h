// Reads a PyTorch tensor, with no link to PyTorch. Its `__dlpack__` is slow, refuses tensors that
// require grad, and exports a lazily negated one with the wrong sign.
#pragma once

#include <errbridge/tensor/dlpack.h>
#include <errbridge/tensor/python/numpy.h>

EB_PYTHON_BEGIN
namespace detail {

// An attribute, or with `call` the result of a method. Null, with no error set, if that fails.
inline Ref ask(PyObject* object, const char* name, bool call = false) noexcept {
  Ref answer(object != nullptr ? PyObject_GetAttrString(object, name) : nullptr);
  if (answer && call) answer = Ref(PyObject_CallNoArgs(answer.get()));
  if (!answer) PyErr_Clear();
  return answer;
}

inline bool read_dims(const Ref& sequence, tensor::Dims& dims) {
  const Ref items(sequence ? PySequence_Tuple(sequence.get()) : nullptr);
  dims.reset(items ? static_cast<std::size_t>(PyTuple_GET_SIZE(items.get())) : 0);
  for (std::size_t i = 0; i < dims.size() && PyErr_Occurred() == nullptr; ++i) {
    dims[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(items.get(), i));
  }
  const bool read = items && PyErr_Occurred() == nullptr;
  PyErr_Clear();
  return read;
}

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
                    .value_or({tensor::DeviceType::Meta, 0});
  return view.validate(name);
}

// What is remembered of `torch.Tensor` and of `Parameter`. Like those types, it is never freed.
struct TorchType {
  PyObject* type;
  PyObject* is_neg;
  PyObject* is_conj;
  const tensor::dlpack::Exchange* exchange;
  const TorchType* next;
};
inline std::atomic<const TorchType*> torch_types{nullptr};

inline const TorchType* known_torch_type(PyTypeObject* type) noexcept {
  const TorchType* known = torch_types.load(std::memory_order_acquire);
  while (known != nullptr && known->type != &type->ob_base.ob_base) known = known->next;
  return known;
}

// Subclasses are left out: they may come and go, and may not hold their own data.
inline void remember_torch_type(PyTypeObject* type) {
  PyObject* object = &type->ob_base.ob_base;
  const std::string module = text_or_nothing(ask(object, "__module__").get());
  if (module != "torch" && module != "torch.nn.parameter") return;
  if (std::strcmp(type->tp_name, "Tensor") != 0 && std::strcmp(type->tp_name, "Parameter") != 0)
    return;
  const Ref capsule = ask(object, "__dlpack_c_exchange_api__");
  if (PyCapsule_IsValid(capsule.get(), "dlpack_exchange_api") == 0) return;
  const auto* exchange = static_cast<const tensor::dlpack::Exchange*>(
      PyCapsule_GetPointer(capsule.get(), "dlpack_exchange_api"));
  Ref is_neg = ask(object, "is_neg"), is_conj = ask(object, "is_conj");
  if (exchange->version.major != 1 || exchange->describe == nullptr || !is_neg || !is_conj) return;
  auto* added = new TorchType{Py_NewRef(object), is_neg.release(), is_conj.release(), exchange,
                              torch_types.load()};
  while (!torch_types.compare_exchange_weak(added->next, added)) {
  }
}

// False where the slow way has to be taken, as for a tensor that is sparse or on `meta`.
template <class Name>
bool read_torch_quickly(PyObject* object, const TorchType& type, const Name& name,
                        tensor::TensorView& view) {
  tensor::dlpack::Tensor described{};
  if (type.exchange->describe(object, &described) == 0 &&
      tensor::dlpack::read(described, 0, name, view).ok()) {
    const auto is_false = [&](PyObject* method) {
      return Ref(PyObject_Vectorcall(method, &object, 1, nullptr)).get() == Py_False;
    };
    if (is_false(type.is_neg) && (described.dtype.code != 5 || is_false(type.is_conj))) return true;
  }
  PyErr_Clear();
  return false;
}

template <class Name>
Status read_torch(PyObject* object, PyTypeObject* base, const Name& name,
                  tensor::TensorView& view) {
  using tensor::Quirk;
  if (known_torch_type(Py_TYPE(object)) == nullptr) remember_torch_type(Py_TYPE(object));
  EB_RETURN_IF_ERROR(read_description(object, name, view));
  if (text_or_nothing(ask(object, "layout").get()) != "torch.strided" ||
      !read_dims(ask(object, "stride", true), view.strides)) {
    view.set_row_major();
    view.quirk = Quirk::NotStrided;
    return {};
  }
  if (ask(object, "is_conj", true).get() == Py_True) view.quirk = Quirk::Conjugated;
  if (ask(object, "is_neg", true).get() == Py_True) view.quirk = Quirk::Negated;
  // A subclass that handles every operation itself, as a fake tensor does, has no data to show.
  PyTypeObject* plain = Py_TYPE(object);
  while (plain != base && plain->tp_base != base) plain = plain->tp_base;
  const auto handler = [](PyTypeObject* type) {
    return ask(&type->ob_base.ob_base, "__torch_dispatch__");
  };
  if (view.device.type != tensor::DeviceType::Meta &&
      handler(plain).get() == handler(Py_TYPE(object)).get()) {
    const Ref address = ask(object, "data_ptr", true);
    view.address = address ? reinterpret_cast<std::uintptr_t>(PyLong_AsVoidPtr(address.get())) : 0;
    view.has_memory = view.address != 0;
    PyErr_Clear();
  }
  return view.validate(name);
}

}  // namespace detail
EB_PYTHON_END
