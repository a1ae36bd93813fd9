// From a status to a Python exception.
#pragma once

#include <errbridge/core/exception.h>
#include <errbridge/python/runtime.h>

EB_PYTHON_BEGIN
namespace detail {

// Read at each failure, so that a debugging session can turn it on.
inline bool wants_native_traceback() noexcept {
  const char* setting = std::getenv("ERRBRIDGE_NATIVE_TRACEBACK");
  return setting != nullptr && setting[0] != '\0' && setting[0] != '0';
}

// Where the errbridge package cannot be imported, the text still has to arrive.
EB_NOINLINE inline Ref without_package(const Status& failure) noexcept {
  if (PyErr_ExceptionMatches(PyExc_ImportError) == 0) return Ref();
  PyErr_Clear();
  if (PyObject* foreign = foreign_of(failure)) return Ref::borrow(foreign);
  const Ref text(guarded([&] { return to_str(failure.to_string()); }));
  return Ref(text ? PyObject_CallFunctionObjArgs(PyExc_RuntimeError, text.get(), nullptr)
                  : nullptr);
}

inline Ref exception_of(Runtime& runtime, PyObject* state) noexcept {
  const Status& failure = State::of(state).status;
  const Record& record = *Access::record(failure);
  const bool traced = wants_native_traceback();
  if (EB_UNLIKELY(traced || record.has_cause || record.holds_foreign ||
                  record.entry->kind == Kind::Internal)) {
    const Ref function = Runtime::interface("exception_for");
    if (!function) return without_package(failure);
    return Ref(
        PyObject_CallFunctionObjArgs(function.get(), state, traced ? Py_True : Py_False, nullptr));
  }
  // The usual case runs no Python code and builds no text.
  auto* type = reinterpret_cast<PyTypeObject*>(runtime.class_of(state));
  if (EB_UNLIKELY(type == nullptr)) return without_package(failure);
  const auto create = reinterpret_cast<newfunc>(
      PyType_GetSlot(reinterpret_cast<PyTypeObject*>(PyExc_BaseException), Py_tp_new));
  Ref exception(create(type, runtime.no_arguments.get(), nullptr));
  if (!exception || PyObject_SetAttr(exception.get(), runtime.state_name.get(), state) != 0) {
    return Ref();
  }
  return exception;
}

// Sets the error. If its exception cannot be built, what prevented that is raised instead.
inline void raise_state(Runtime& runtime, PyObject* state) noexcept {
  Ref exception = exception_of(runtime, state);
  if (!exception) return;
  if (foreign_of(State::of(state).status) != nullptr) return restore_error(std::move(exception));
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception.get())), exception.get());
}

// Makes `earlier` the context of the pending error. Ctrl-C stays on top.
EB_NOINLINE inline void chain_to(Ref earlier) noexcept {
  Ref later = take_error();
  if (later.get() == earlier.get()) return restore_error(std::move(later));
  if (PyErr_GivenExceptionMatches(earlier.get(), PyExc_Exception) == 0) std::swap(earlier, later);
  PyException_SetContext(later.get(), earlier.release());
  restore_error(std::move(later));
}

inline Ref wrap(Runtime& runtime, Status status, SourceLocation where) noexcept {
  if (!status.ok()) return runtime.wrap(std::move(status));
  return Ref(guarded([&] { return runtime.wrap(failure({}, where)); }));
}

}  // namespace detail

// Sets a failure as Python's error, and returns null: `return eb::python::raise(status);`.
// An error that is already pending becomes its `__context__`.
inline PyObject* raise(Status failure, SourceLocation where = SourceLocation::current()) noexcept {
  detail::Ref pending = PyErr_Occurred() != nullptr ? detail::take_error() : detail::Ref();
  detail::collect_dropped();
  if (detail::Runtime* runtime = detail::Runtime::get()) {
    const detail::Ref state = detail::wrap(*runtime, std::move(failure), where);
    if (state) detail::raise_state(*runtime, state.get());
  }
  if (EB_UNLIKELY(pending)) detail::chain_to(std::move(pending));
  return nullptr;
}

// Returns 0 for a success. For a failure it raises, and returns -1, as Cython's `except -1`
// expects.
inline int check(Status status, SourceLocation where = SourceLocation::current()) noexcept {
  if (status.ok()) return 0;
  python::raise(std::move(status), where);
  return -1;
}

// A new reference to the failure's exception, not raised. Null if another error had to be set.
inline PyObject* to_exception(Status failure,
                              SourceLocation where = SourceLocation::current()) noexcept {
  detail::Runtime* runtime = detail::Runtime::get();
  if (runtime == nullptr) return nullptr;
  const detail::Ref state = detail::wrap(*runtime, std::move(failure), where);
  return state ? detail::exception_of(*runtime, state.get()).release() : nullptr;
}

EB_PYTHON_END
