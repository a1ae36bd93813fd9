// A tensor together with its memory, which it does not own.
#pragma once

#include <errbridge/errors/checks.h>
#include <errbridge/tensor/layout.h>

#include <memory>

EB_TENSOR_BEGIN

struct TensorView;
template <class Name>
Status check_writable(const TensorView& view, const Name& name);

// Success if a kernel may write each element without harm to another.
template <class Name>
Status check_writable(const TensorInfo& info, const Name& name) {
  EB_CHECK(info.writable, errors::read_only(name));
  EB_CHECK(!overlaps_itself(info), errors::overlaps_itself(name, info.shape, info.strides));
  return {};
}

template <class Name>
Status check_aligned(const TensorInfo& info, std::int64_t alignment, const Name& name) {
  EB_CHECK(alignment > 0,
           errors::invalid_setting("alignment", std::to_string(alignment), "1 or more"));
  const std::uintptr_t remainder = info.address % static_cast<std::uintptr_t>(alignment);
  EB_CHECK(remainder == 0 || info.count() == 0, errors::misaligned(name, remainder, alignment));
  return {};
}

// Hears of each write that is allowed to a view, on the thread that asks for it. PyTorch's autograd
// needs to, or it would compute gradients from values that are gone.
class WriteListener {
 public:
  virtual ~WriteListener() = default;
  virtual Status on_write() = 0;
};

// What stands between a tensor and its memory.
struct Wrapper {
  enum Kind : std::uint8_t { None, Subclass, Transform };
  Kind kind = None;
  std::string type;  // Of a subclass.
  Status refusal;    // Why its library would not export the memory, if it said.
};

// As a parameter of a bound function it is valid until that function returns.
struct TensorView : TensorInfo {
  bool has_memory = false;  // Not so for a mere description, or a meta or fake tensor.
  Wrapper wrapper;
  std::shared_ptr<WriteListener> listener;  // May be null.

  TensorView() = default;
  explicit TensorView(const TensorInfo& description) : TensorInfo(description) {}
  TensorView(const TensorInfo& description, const void* memory)
      : TensorInfo(description), has_memory(true) {
    address = reinterpret_cast<std::uintptr_t>(memory);
  }

  // The first element, wherever it is, once its memory is known to mean what the view says.
  // Before writing there, pass the view to `check_writable`, or to a `Signature` that requires it.
  template <class Name>
  Result<void*> memory(const Name& name) const {
    EB_RETURN_IF_ERROR(validate(name));
    EB_RETURN_IF_ERROR(check_plain(name));
    if (EB_UNLIKELY(!has_memory || address == 0) && count() != 0) {
      EB_CHECK(wrapper.kind != Wrapper::Subclass, errors::wrapper_tensor(name, wrapper.type));
      EB_CHECK(wrapper.kind != Wrapper::Transform, errors::transformed_tensor(name));
      return errors::no_memory(name).with_cause(wrapper.refusal);
    }
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  // The first element, for host code. `T` is const unless the tensor is to be written. The other
  // elements lie at `strides`.
  template <class T, class Name>
  Result<T*> data(const Name& name) const {
    constexpr PrimDataType expected = kDTypeOf<std::remove_const_t<T>>;
    EB_CHECK(dtype == expected, errors::input_dtype(name, expected, dtype));
    EB_CHECK(device.is_host(), errors::input_device(name, Device{}, device));
    EB_ASSIGN_OR_RETURN(void* first, memory(name));
    EB_RETURN_IF_ERROR(check_aligned(*this, alignof(T), name));
    if constexpr (!std::is_const_v<T>) EB_RETURN_IF_ERROR(check_writable(*this, name));
    return static_cast<T*>(first);
  }

  // Tells the listener of a write. Every check that allows one to a view calls this.
  Status count_write() const { return listener != nullptr ? listener->on_write() : Status(); }
};

// As for a description, and a success counts as a write.
template <class Name>
Status check_writable(const TensorView& view, const Name& name) {
  EB_RETURN_IF_ERROR(check_writable(static_cast<const TensorInfo&>(view), name));
  return view.count_write();
}

EB_TENSOR_END
