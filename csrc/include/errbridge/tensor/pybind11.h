// Lets a function bound with pybind11 take any array as a `const TensorView&`, with no copy.
#pragma once

// IWYU pragma: begin_exports
#include <errbridge/pybind11.h>
#include <errbridge/tensor/python/array.h>
// IWYU pragma: end_exports

namespace PYBIND11_NAMESPACE {
namespace detail {

template <>
struct type_caster<errbridge::tensor::TensorView> {
  using View = errbridge::tensor::TensorView;
  static constexpr auto name = const_name("object");

  // A container copies the view and drops this caster, so the call itself keeps the memory alive.
  bool load(handle source, bool /*convert*/) {
    if (!argument_.accept(source.ptr())) return false;
    if (argument_.interrupted())
      argument_.view();  // It throws, and ends the search for an overload.
    if (PyObject* owner = argument_.owner()) loader_life_support::add_patient(owner);
    return true;
  }

  template <class T>
  using cast_op_type = movable_cast_op_type<T>;
  operator View*() { return &argument_.view(); }
  operator View&() { return argument_.view(); }
  operator View&&() && { return std::move(argument_.view()); }

 private:
  errbridge::python::detail::ArrayArgument argument_;
};

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE
