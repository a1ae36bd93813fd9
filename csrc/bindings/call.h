// One call of a fusion, read from Python.
#pragma once

#include <errbridge/tensor/python/array.h>

#include "bound_fusion.h"

namespace errbridge::bindings {

class BoundCall {
 public:
  // Reads whatever it can. `check` reports the rest.
  BoundCall(const BoundFusion& fusion, const py::tuple& given, Coordinates coordinates);

  const fusion::Call& call() const { return call_; }
  // The Python object of one of `call().inputs`.
  py::handle object(size_t input) const { return objects_[input]; }
  // Tells the library of one of `call().inputs` that it has been written to.
  Status count_write(size_t input) const { return arrays_[input].count_write(); }
  bool is_readable() const { return unreadable_.empty(); }

  // Every mistake in the inputs, at once.
  Status check() const;
  // All that the checks and the plan depend on, for a call that is readable.
  std::vector<int64_t> key() const;

 private:
  Status read_scalar(const fusion::ScalarInput& input, TensorId id, py::handle object,
                     fusion::Scalar& out) const;

  const BoundFusion& fusion_;
  fusion::Call call_;
  std::vector<python::Array> arrays_;
  std::vector<py::handle> objects_;
  std::vector<bool> readable_;
  ErrorList unreadable_;
};

}  // namespace errbridge::bindings
