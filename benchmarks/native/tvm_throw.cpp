#include <tvm/ffi/error.h>
#include <tvm/ffi/function.h>

#include "frames.h"

static void invalid(int tile) {
  TVM_FFI_THROW(ValueError) << "tile size " << tile << " is not positive";
}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(call, throwing<invalid>);
