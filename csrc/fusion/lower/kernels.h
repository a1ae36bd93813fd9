// Which operations the back ends have kernels for.
#pragma once

#include "ir/program.h"

namespace errbridge::fusion {

// Success if every node that an output needs has a kernel.
Status check_kernels(const Program& program);

}  // namespace errbridge::fusion
