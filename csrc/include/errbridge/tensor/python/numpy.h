// Reads a NumPy array from its struct, which has kept this layout since NumPy 1.7. NumPy refuses
// DLPack and the buffer protocol for narrow floats and for another byte order.
#pragma once

#include <errbridge/core/intrinsics.h>
#include <errbridge/tensor/python/ask.h>
#include <errbridge/tensor/view.h>

EB_PYTHON_BEGIN
namespace detail {

struct NumpyDescr {
  PyObject base;
  PyTypeObject* scalar_type;
  char kind, type, byte_order, reserved;
  int number;
};

struct NumpyArray {
  PyObject base;
  char* data;
  int rank;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* owner;
  NumpyDescr* descr;
  int flags;
};

inline constexpr int kWriteable = 0x400;

// Set once its layout has been confirmed.
inline std::atomic<PyTypeObject*> numpy_type{nullptr};

// Whether the structs say of this array what NumPy itself does. `type` is `numpy.ndarray`.
inline bool numpy_layout_holds(PyObject* object, PyTypeObject* type) noexcept {
  const auto& array = *reinterpret_cast<const NumpyArray*>(object);
  // Through the base class, since a subclass may have properties of these names.
  const auto own = [&](const char* name) {
    const Ref property = ask(as_object(type), name);
    return Ref(property ? PyObject_CallMethod(property.get(), "__get__", "O", object) : nullptr);
  };
  const auto equals = [](const Ref& number, long value) {
    return number && PyLong_AsLong(number.get()) == value;
  };
  return equals(own("ndim"), array.rank) && own("dtype").get() == &array.descr->base &&
         equals(ask(&array.descr->base, "num"), array.descr->number) &&
         (ask(own("flags").get(), "writeable").get() == Py_True) ==
             ((array.flags & kWriteable) != 0);
}

inline std::optional<tensor::PrimDataType> numpy_dtype(const NumpyDescr& descr) noexcept {
  using P = tensor::PrimDataType;
  constexpr P plain[] = {P::Bool,
                         P::Int8,
                         P::UInt8,
                         P::Int16,
                         P::UInt16,
                         P::Int32,
                         P::UInt32,
                         tensor::kDTypeOf<long>,
                         tensor::kDTypeOf<unsigned long>,
                         P::Int,
                         P::UInt64,
                         P::Float,
                         P::Double};
  if (descr.number >= 0 && descr.number <= 12) return plain[descr.number];
  if (descr.number == 14 || descr.number == 15) {
    return descr.number == 14 ? P::ComplexFloat : P::ComplexDouble;
  }
  if (descr.number == 23) return P::Half;
  if (descr.number < 256) return std::nullopt;
  const std::string_view name = descr.scalar_type->tp_name;  // Such as "ml_dtypes.bfloat16".
  return tensor::find_dtype(name.substr(name.rfind('.') + 1));
}

// From strides in bytes.
inline void set_strides(tensor::TensorView& view, const Py_ssize_t* bytes) {
  const std::int64_t size = size_of(view.dtype);
  const int shift = errbridge::detail::lowest_bit(static_cast<std::uint64_t>(size));
  view.strides.reset(view.rank());
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    view.strides[axis] = bytes[axis] >> shift;
    if (EB_UNLIKELY((bytes[axis] & (size - 1)) != 0) && view.shape[axis] > 1 && view.count() > 0) {
      view.quirk = tensor::Quirk::RaggedStrides;
    }
  }
}

template <class Name>
Status read_numpy(PyObject* object, const Name& name, tensor::TensorView& view) {
  const auto& array = *reinterpret_cast<const NumpyArray*>(object);
  const auto dtype = numpy_dtype(*array.descr);
  if (EB_UNLIKELY(!dtype)) {
    const std::string spelling = text_or_nothing(&array.descr->base);
    EB_RETURN_IF_ERROR(fetch_error());
    return errors::unsupported_dtype(name, spelling);
  }
  view.dtype = *dtype;
  view.device = {};
  view.address = reinterpret_cast<std::uintptr_t>(array.data);
  view.has_memory = true;
  view.writable = (array.flags & kWriteable) != 0;
  const bool swapped = array.descr->byte_order == (PY_LITTLE_ENDIAN ? '>' : '<');
  view.quirk = swapped && size_of(*dtype) > 1 ? tensor::Quirk::ByteSwapped : tensor::Quirk::None;
  view.shape.assign(array.shape, static_cast<std::size_t>(array.rank));
  set_strides(view, array.strides);
  return {};
}

}  // namespace detail
EB_PYTHON_END
