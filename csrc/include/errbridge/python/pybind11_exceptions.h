// C++ exceptions under pybind11: what `capture` keeps of them, and a translator for thrown
// statuses. Part of pybind11.h.
#pragma once

#include <pybind11/pybind11.h>

#include <errbridge/python/translate.h>

EB_NAMESPACE_BEGIN
namespace detail {

// Lets `capture` keep a Python exception that pybind11 has thrown.
EB_HIDDEN inline Status foreign_status(ForeignHook /*hook*/, Rank<0> /*rank*/,
                                       const std::exception& thrown, SourceLocation where) {
  const auto* python_error = dynamic_cast<const pybind11::error_already_set*>(&thrown);
  if (python_error == nullptr) return {};
  const pybind11::gil_scoped_acquire held;
  if (python_error->trace()) {
    PyException_SetTraceback(python_error->value().ptr(), python_error->trace().ptr());
  }
  return python::from_exception(python_error->value().ptr(), where);
}

}  // namespace detail

// Makes this extension raise a thrown `Exception` as its status. Loading the extension does it.
// A program that embeds Python calls it once the interpreter has started.
EB_HIDDEN inline void register_translator() {
  if (!python::detail::needs_translator(python::detail::Binder::Pybind11)) return;
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11's signature
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    if (thrown != nullptr) python::detail::translate(thrown);
  });
}

EB_NAMESPACE_END

EB_PYTHON_BEGIN
namespace detail {

inline const bool registered_on_load = []() noexcept {
  if (Py_IsInitialized() == 0 || !holds_gil()) return false;
  try {
    register_translator();
    return true;
  } catch (const std::exception&) {
    return false;  // pybind11 meets the same fault as it starts the module, and reports it there.
  }
}();

}  // namespace detail
EB_PYTHON_END
