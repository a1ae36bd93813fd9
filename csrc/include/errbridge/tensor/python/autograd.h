// Tells PyTorch's autograd of writes that it cannot see, so that `backward` refuses to give a
// gradient from values that are gone.
#pragma once

#include <errbridge/capture.h>
#include <errbridge/tensor/python/ask.h>
#include <errbridge/tensor/view.h>

EB_PYTHON_BEGIN
namespace detail {

inline Status call_on(PyObject* tensor, const char* module, const char* function) {
  const Ref callable = demand(import_module(module).get(), function);
  const auto call = [&] { return PyObject_CallOneArg(callable.get(), tensor); };
  return callable && Ref(or_park(call)) ? Status() : fetch_error();
}

// Any node that has saved the tensor will refuse to run.
inline Status increment_version(PyObject* tensor) {
  return call_on(tensor, "torch.autograd.graph", "increment_version");
}

// Besides that, the operations that made the tensor no longer account for its values.
inline Status count_write_once(PyObject* tensor, const char* function = "count_write") {
  const Ref requires_grad = demand(tensor, "requires_grad");
  if (!requires_grad) return fetch_error();
  if (requires_grad.get() != Py_True) return increment_version(tensor);
  constexpr const char* kModule = "errbridge._autograd";
  if (import_module(kModule)) return call_on(tensor, kModule, function);
  if (PyErr_ExceptionMatches(PyExc_ModuleNotFoundError) == 0) return fetch_error();
  PyErr_Clear();  // An extension may run where errbridge is not installed.
  return increment_version(tensor);
}

// The write may have happened already, so Ctrl-C must not leave it uncounted.
inline Status count_write(PyObject* tensor) {
  Status status = count_write_once(tensor);
  if (!status.ok() && Access::record(status)->interrupt) raise_later(count_write_once(tensor));
  return status;
}

// A thread without the GIL must not wait for it, since its holder may be joining that thread. Its
// write is counted when `settle` is called, or when the last view of the tensor goes.
class TorchWrites final : public tensor::WriteListener {
 public:
  explicit TorchWrites(PyObject* tensor) noexcept : tensor_(Py_NewRef(tensor)) {}
  TorchWrites(const TorchWrites&) = delete;
  TorchWrites& operator=(const TorchWrites&) = delete;

  ~TorchWrites() override {
    if (Py_IsInitialized() == 0) return;
    const auto release = owed_ ? count_and_release : just_release;
    if (holds_gil()) {
      release(tensor_);
    } else {
      Py_AddPendingCall(release, tensor_);
    }
  }

  Status on_write() override {
    if (counted_) return {};
    if (!holds_gil()) {
      owed_ = true;
      return {};
    }
    EB_RETURN_IF_ERROR(count_write(tensor_));
    owed_ = false;
    counted_ = in_call_.load();
    return {};
  }

  // Until `settle`, all writes count as one.
  void begin_call() noexcept { in_call_ = true; }

  // It needs the GIL.
  void settle() noexcept {
    in_call_ = counted_ = false;
    if (owed_.exchange(false)) count_and_release(Py_NewRef(tensor_));
  }

 private:
  static int just_release(void* tensor) noexcept {
    Py_DECREF(static_cast<PyObject*>(tensor));
    return 0;
  }

  static int count_and_release(void* tensor) noexcept {
    Ref pending = take_error();  // The call that wrote may be raising an error.
    raise_later(capture([&] { return count_write(static_cast<PyObject*>(tensor)); }));
    if (pending) restore_error(std::move(pending));
    return just_release(tensor);
  }

  PyObject* tensor_;
  std::atomic<bool> owed_{false}, in_call_{false}, counted_{false};
};

// An object that settles `writes` when it is destroyed.
inline Ref settler_of(std::shared_ptr<TorchWrites> writes) {
  using Held = std::shared_ptr<TorchWrites>;
  auto* held = new Held(std::move(writes));
  Ref capsule(PyCapsule_New(held, nullptr, [](PyObject* self) {
    const std::unique_ptr<Held> owned(static_cast<Held*>(PyCapsule_GetPointer(self, nullptr)));
    (*owned)->settle();
  }));
  if (!capsule) delete held;
  return capsule;
}

}  // namespace detail
EB_PYTHON_END
