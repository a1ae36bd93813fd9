// Runs a plan on the host, with arrays of the caller's own library.
#pragma once

#include "call.h"

namespace errbridge::bindings {

// `library` is an `errbridge.fusion._libraries.Library`. Returns the outputs.
Result<py::list> run_on_host(const Prepared& prepared, const BoundCall& call, py::handle library);

// A buffer as the library takes it: its shape, strides and dtype.
py::tuple layout_of(const fusion::Buffer& buffer);
Status allocation_failed(const fusion::Buffer& buffer);

}  // namespace errbridge::bindings
