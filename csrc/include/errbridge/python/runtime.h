// What one extension remembers about one interpreter. It is a cache, and losing it is harmless.
#pragma once

#include <errbridge/python/state.h>

#include <cstdlib>

EB_PYTHON_BEGIN
namespace detail {

class Runtime {
 public:
  Ref state_type;
  Ref state_name;
  Ref no_arguments;
  Ref classes;                           // By the address of a catalog's entry.
  std::atomic<unsigned> translators{0};  // A bit for each binding library that has ours.

  // Null, with the error set, if there is no memory.
  static Runtime* get() noexcept {
    PyInterpreterState* interpreter = PyInterpreterState_Get();
    Runtime* known = main_.load(std::memory_order_acquire);
    return known != nullptr && known->interpreter_ == interpreter ? known : find(interpreter);
  }

  Ref wrap(Status failure) const noexcept {
    return State::make(reinterpret_cast<PyTypeObject*>(state_type.get()), std::move(failure));
  }

  // The class of a state's error, borrowed.
  PyObject* class_of(PyObject* state) noexcept {
    const Entry* entry = Access::record(State::of(state).status)->entry;
    const Ref key(PyLong_FromVoidPtr(const_cast<Entry*>(entry)));
    PyObject* known = key ? PyDict_GetItemWithError(classes.get(), key.get()) : nullptr;
    if (known != nullptr || PyErr_Occurred() != nullptr) return known;
    const Ref function = interface("class_for");
    const Ref identity(function ? State::identity(state, nullptr) : nullptr);
    const Ref found(identity ? PyObject_CallObject(function.get(), identity.get()) : nullptr);
    return found ? set_default(classes.get(), key.get(), found.get()) : nullptr;
  }

  // A function of `errbridge._v1`, which every release keeps.
  EB_NOINLINE static Ref interface(const char* name) noexcept {
    const Ref module(PyImport_ImportModule("errbridge._v1"));
    return Ref(module ? PyObject_GetAttrString(module.get(), name) : nullptr);
  }

 private:
  static constexpr const char* kCapsule = "errbridge.Runtime";
  static inline std::atomic<Runtime*> main_{nullptr};
  PyInterpreterState* interpreter_ = nullptr;

  // Nothing is ever removed or replaced, so the result may be borrowed even without a GIL.
  static PyObject* set_default(PyObject* dict, PyObject* key, PyObject* value) noexcept {
    return Ref(PyObject_CallMethod(dict, "setdefault", "OO", key, value)).get();
  }

  static void destroy(PyObject* capsule) noexcept {
    auto* runtime = static_cast<Runtime*>(PyCapsule_GetPointer(capsule, kCapsule));
    Runtime* expected = runtime;
    main_.compare_exchange_strong(expected, nullptr);
    delete runtime;
  }

  static Ref make(PyInterpreterState* interpreter) noexcept {
    auto* runtime = new (std::nothrow) Runtime();
    if (runtime == nullptr) return Ref(PyErr_NoMemory());
    runtime->interpreter_ = interpreter;
    const bool made = (runtime->state_type = State::make_type()) &&
                      (runtime->state_name = Ref(PyUnicode_InternFromString("_state"))) &&
                      (runtime->no_arguments = Ref(PyTuple_New(0))) &&
                      (runtime->classes = Ref(PyDict_New()));
    Ref capsule(made ? PyCapsule_New(runtime, kCapsule, destroy) : nullptr);
    if (!capsule) delete runtime;
    return capsule;
  }

  // The interpreter's own dictionary owns it, so it ends when the interpreter does.
  EB_NOINLINE static Runtime* find(PyInterpreterState* interpreter) noexcept {
    PyObject* dict = PyInterpreterState_GetDict(interpreter);
    const Ref key(dict != nullptr ? PyUnicode_FromFormat("errbridge.%p", &main_) : nullptr);
    PyObject* capsule = key ? PyDict_GetItemWithError(dict, key.get()) : nullptr;
    if (key && capsule == nullptr && PyErr_Occurred() == nullptr) {
      if (const Ref made = make(interpreter)) capsule = set_default(dict, key.get(), made.get());
    }
    if (capsule == nullptr) {
      if (PyErr_Occurred() == nullptr) PyErr_NoMemory();
      return nullptr;
    }
    auto* runtime = static_cast<Runtime*>(PyCapsule_GetPointer(capsule, kCapsule));
    if (PyInterpreterState_GetID(interpreter) == 0) main_.store(runtime, std::memory_order_release);
    return runtime;
  }
};

}  // namespace detail
EB_PYTHON_END
