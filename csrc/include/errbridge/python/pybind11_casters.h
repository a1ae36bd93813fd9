// What plain `def` needs: casters for `Status` and `Result`. Part of pybind11.h.
#pragma once

#include <pybind11/pybind11.h>

#include <errbridge/python/binding.h>
#include <errbridge/python/pybind11_exceptions.h>

EB_PYTHON_BEGIN
namespace detail {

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
