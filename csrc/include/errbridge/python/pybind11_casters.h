// What plain `def` needs: casters, and a translator for thrown statuses. Part of pybind11.h.
#pragma once

#include <pybind11/pybind11.h>

#include <errbridge/python/binding.h>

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

// A caster cannot return null: pybind11 would replace the error with a `TypeError`.
[[noreturn]] EB_NOINLINE inline void throw_to_python(Status failure) {
  python::raise(std::move(failure));
  throw pybind11::error_already_set();
}

}  // namespace detail
EB_PYTHON_END

namespace PYBIND11_NAMESPACE {
namespace detail {

// From Python, as the result of a `std::function`, None is success.
template <>
struct type_caster<errbridge::Status> {
  PYBIND11_TYPE_CASTER(errbridge::Status, const_name("None"));

  bool load(handle source, bool /*convert*/) { return source.is_none(); }

  static handle cast(const errbridge::Status& status, return_value_policy /*policy*/,
                     handle /*parent*/) {
    if (EB_UNLIKELY(!status.ok())) errbridge::python::detail::throw_to_python(status);
    errbridge::python::detail::collect_dropped();
    return none().release();
  }
};

template <class T>
struct type_caster<errbridge::Result<T>> {
  using Result = errbridge::Result<T>;

  static constexpr auto name = make_caster<T>::name;

  template <class R>
  static handle cast(R&& result, return_value_policy policy, handle parent) {
    if (EB_UNLIKELY(!result.ok())) errbridge::python::detail::throw_to_python(result.status());
    errbridge::python::detail::collect_dropped();
    if constexpr (std::is_lvalue_reference_v<R>) {
      return make_caster<T>::cast(*result, policy, parent);
    } else {
      return make_caster<T>::cast(std::move(*result),
                                  return_value_policy_override<T>::policy(policy), parent);
    }
  }

  bool load(handle source, bool convert) {
    if (!content_.load(source, convert)) return false;
    value_.emplace(cast_op<T>(std::move(content_)));
    return true;
  }

  template <class U>
  using cast_op_type = movable_cast_op_type<U>;
  operator Result*() { return &value_.value(); }
  operator Result&() { return value_.value(); }
  operator Result&&() && { return std::move(value_.value()); }

 private:
  make_caster<T> content_;
  std::optional<Result> value_;
};

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE
