// `Signature.check` as a bare CPython function: pybind11's dispatch would cost more than the check.
#pragma once

#include <errbridge/tensor/signature.h>

#include "module.h"

namespace errbridge::bindings {

// Where a decorated function takes a checked parameter.
struct Binding {
  int position = -1;      // -1 if it is keyword-only.
  bool optional = false;  // None passes.
};

// With `bindings`, the result takes a decorated function's arguments and ignores the unchecked.
py::object make_checker(tensor::Signature signature, std::optional<std::vector<Binding>> bindings);

}  // namespace errbridge::bindings
