// Any Python array as a `TensorView`, with no copy.
#pragma once

#include <errbridge/capture.h>
#include <errbridge/tensor/python/torch.h>

EB_PYTHON_BEGIN
namespace detail {

// One element of the `struct` module's formats.
inline std::optional<tensor::PrimDataType> buffer_dtype(std::string_view format, Py_ssize_t size) {
  const std::string_view code =
      format.substr(std::min(format.find_first_not_of("@=<>!"), format.size()));
  const auto is_one_of = [&](std::string_view letters) {
    return code.size() == 1 && letters.find(code[0]) != std::string_view::npos;
  };
  const int kind = is_one_of("bhilqn")            ? 0
                   : is_one_of("BHILQN")          ? 1
                   : is_one_of("efd")             ? 2
                   : code == "Zf" || code == "Zd" ? 5
                   : code == "?"                  ? 6
                                                  : -1;
  if (kind < 0 || size > 16) return std::nullopt;
  return tensor::dlpack::to_dtype(
      {static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(size * 8), 1});
}

}  // namespace detail

// Reads a NumPy, PyTorch or JAX array, a DLPack producer or capsule, or a buffer. The view is valid
// while both this and the array live. It needs the GIL, to be destroyed as well.
class Array {
 public:
  tensor::TensorView view;

  // `name` and `position` say which argument it is, if there is an error.
  template <class Name>
  Status read(PyObject* object, const Name& name, std::size_t position = 0) {
    PyTypeObject* type = Py_TYPE(object);
    if (type == detail::numpy_type.load(std::memory_order_relaxed)) {
      return detail::read_numpy(object, name, view);
    }
    const detail::TorchType* torch = detail::known_torch_type(type);
    if (torch != nullptr && detail::read_torch_quickly(object, *torch, name, view)) return {};
    return read_other(object, name, position);
  }

  // What holds the memory, borrowed, where that is not the array itself.
  PyObject* owner() const noexcept { return owner_.get(); }

  // Whether an error from `read` says that the object is no array at all.
  static bool is_not_an_array(const Status& status) noexcept {
    return status.code() == "errbridge.not_a_tensor";
  }

 private:
  using Ref = detail::Ref;

  template <class Name>
  EB_NOINLINE Status read_other(PyObject* object, const Name& name, std::size_t position) {
    PyTypeObject* type = Py_TYPE(object);
    if (PyTypeObject* numpy = detail::base_named(type, "numpy.ndarray")) {
      detail::numpy_type.store(numpy, std::memory_order_relaxed);
      EB_RETURN_IF_ERROR(detail::read_numpy(object, name, view));
      if (detail::base_named(type, "MaskedArray") != nullptr)
        view.quirk = tensor::Quirk::NotStrided;
      return {};
    }
    if (detail::base_named(type, "numpy.generic") != nullptr) {
      owner_ = detail::ask(object, "__array__", true);
      if (owner_) EB_RETURN_IF_ERROR(detail::read_numpy(owner_.get(), name, view));
      view.writable = false;
      if (owner_) return {};
    }
    for (const char* base : {"torch._C.TensorBase", "torch._C._TensorBase"}) {
      if (PyTypeObject* torch = detail::base_named(type, base)) {
        return detail::read_torch(object, torch, name, view);
      }
    }
    if (PyCapsule_CheckExact(object)) return read_capsule(object, name);
    const bool is_class = PyType_Check(object);
    if (const Ref info = is_class ? Ref() : detail::ask(object, "__errbridge_tensor__")) {
      return read_info(info.get(), name);
    }
    const bool describable =
        !is_class && detail::ask(object, "dtype") && detail::ask(object, "shape");
    Status refusal;
    if (const Ref method = is_class ? Ref() : detail::ask(object, "__dlpack__")) {
      owner_ = export_capsule(method.get());
      if (owner_) {
        EB_RETURN_IF_ERROR(read_capsule(owner_.get(), name));
        // JAX's arrays are immutable, which an unversioned capsule cannot say.
        const std::string module =
            detail::text_or_nothing(detail::ask(&type->ob_base.ob_base, "__module__").get());
        view.writable = view.writable && module.rfind("jax", 0) != 0;
        return {};
      }
      refusal = fetch_error();
      if (detail::Access::record(refusal)->interrupt) return refusal;
    }
    if (PyObject_CheckBuffer(object) != 0) {
      owner_ = Ref(PyMemoryView_FromObject(object));
      if (owner_) return read_buffer(name);
      refusal = fetch_error();
    }
    if (describable) return detail::read_description(object, name, view);
    const std::string_view type_name = type->tp_name;
    return refusal.ok() ? errors::not_a_tensor(name, position, type_name)
                        : errors::export_failed(name, type_name).with_cause(refusal);
  }

  // An `errbridge.tensor.TensorInfo`. Built extensions rely on this tuple, so it may only grow.
  template <class Name>
  Status read_info(PyObject* tuple, const Name& name) {
    const auto item = [&](Py_ssize_t index) {
      Ref found(PySequence_GetItem(tuple, index));
      if (!found) PyErr_Clear();
      return found;
    };
    view = {};
    EB_ASSIGN_OR_RETURN(view.dtype, tensor::parse_dtype(detail::text_or_nothing(item(0).get())));
    EB_ASSIGN_OR_RETURN(view.device, tensor::parse_device(detail::text_or_nothing(item(1).get())));
    tensor::Dims rest;  // The address, whether it is writable, and its quirk.
    EB_CHECK(detail::read_dims(item(2), view.shape) && detail::read_dims(item(3), view.strides) &&
                 detail::read_dims(item(4), rest) && rest.size() >= 3,
             errors::export_failed(name, "TensorInfo"));
    view.address = static_cast<std::uintptr_t>(rest[0]);
    view.writable = rest[1] != 0;
    view.quirk = static_cast<tensor::Quirk>(rest[2]);
    return view.validate(name);
  }

  static Ref export_capsule(PyObject* method) noexcept {
    const Ref none(PyTuple_New(0));
    const Ref options(none ? Py_BuildValue("{s(ii)}", "max_version", 1, 1) : nullptr);
    Ref capsule(options ? PyObject_Call(method, none.get(), options.get()) : nullptr);
    if (capsule || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return capsule;
    PyErr_Clear();  // A producer from before DLPack 1 does not know the keyword.
    return Ref(PyObject_CallNoArgs(method));
  }

  // The capsule is not consumed, so its own destructor frees the tensor.
  template <class Name>
  Status read_capsule(PyObject* capsule, const Name& name) {
    namespace dlpack = tensor::dlpack;
    if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
      const auto* old = static_cast<dlpack::Managed*>(PyCapsule_GetPointer(capsule, "dltensor"));
      return dlpack::read(old->tensor, 0, name, view);
    }
    EB_CHECK(PyCapsule_IsValid(capsule, "dltensor_versioned") != 0, errors::not_a_capsule(name));
    const auto* held =
        static_cast<dlpack::Versioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    EB_CHECK(held->version.major == 1,
             errors::malformed_dlpack(name, "version", held->version.major));
    return dlpack::read(held->tensor, held->flags, name, view);
  }

  template <class Name>
  Status read_buffer(const Name& name) {
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(owner_.get());
    const std::string_view format = buffer.format != nullptr ? buffer.format : "B";
    const auto dtype = detail::buffer_dtype(format, buffer.itemsize);
    EB_CHECK(dtype, errors::unsupported_dtype(name, format));
    view = {};
    view.dtype = *dtype;
    view.address = reinterpret_cast<std::uintptr_t>(buffer.buf);
    view.has_memory = true;
    view.writable = buffer.readonly == 0;
    view.shape.assign(buffer.shape, static_cast<std::size_t>(buffer.ndim));
    detail::set_strides(view, buffer.strides);
    const bool swapped = PY_LITTLE_ENDIAN ? format[0] == '>' || format[0] == '!' : format[0] == '<';
    if (swapped && buffer.itemsize > 1) view.quirk = tensor::Quirk::ByteSwapped;
    if (buffer.suboffsets != nullptr) view.quirk = tensor::Quirk::NotStrided;
    return view.validate(name);
  }

  Ref owner_;
};

namespace detail {

// What each binding library's caster holds. An array that cannot be described is a typed error, and
// anything else is left for another overload.
class ArrayArgument {
 public:
  bool accept(PyObject* object) noexcept {
    status_ = capture([&] { return array_.read(object, TensorId{}); });
    return !Array::is_not_an_array(status_);
  }

  bool ok() const noexcept { return status_.ok(); }
  PyObject* owner() const noexcept { return array_.owner(); }

  tensor::TensorView& view() {
    EB_THROW_IF_ERROR(status_);
    return array_.view;
  }

 private:
  Array array_;
  Status status_;
};

}  // namespace detail
EB_PYTHON_END
