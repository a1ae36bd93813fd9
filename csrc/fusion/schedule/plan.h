// A program cut into kernels, and the buffers between them. Both back ends run this.
//
// Axes of size 1 play no part here: every shape in a plan has them squeezed out.
#pragma once

#include "ir/program.h"

namespace errbridge::fusion {

struct Buffer {
  enum class Role : uint8_t { Input, Output, Temporary };
  Role role;
  size_t index;  // Into the program's inputs or outputs.
  DType dtype;
  Sizes shape;  // With its axes of size 1.
  Sizes strides;
  TensorId id;
  int last_step = -1;  // After this one, a temporary can be freed.
};

// Where each element of a value is. With no buffer, the offset itself is the value.
struct Access {
  int buffer = -1;
  int64_t offset = 0;
  Sizes shape;
  Sizes strides;
};

struct Instruction {
  enum class Code : uint8_t {
    Constant,
    Load,     // From `walk`.
    Gather,   // From `walk`, moved by `stride` for each unit of operand 0, which is below `extent`.
    Compute,  // The node's pointwise primitive.
    Reduce,   // Each row of operand 0 to one value.
    Spread,   // Each row's one value to all its columns.
    Store,    // Operand 0, to `walk`.
  };
  Code code;
  NodeId node;
  bool per_row = false;  // It has one value for each row, and not one for each element.
  std::vector<int> operands{};
  // Row by row, with the reduced axes innermost, and with axes merged wherever they run on.
  Access walk{};
  int64_t stride = 0, extent = 0;
};

// One trip along each row. A value that was reduced in one pass can be spread in the next.
struct Pass {
  std::vector<int> rows;      // What is done once for each row, first.
  std::vector<int> elements;  // What is then done for each of its elements.
};

// It loops over rows and, within each, over the columns that it reduces. With nothing to reduce,
// it has one row.
struct Kernel {
  int64_t rows = 1;
  int64_t columns = 1;
  bool reduces = false;
  std::vector<Instruction> instructions;
  std::vector<Pass> passes;
};

// The operands are stacks of matrices, with their axes of size 1, and start where their buffers do.
struct Matmul {
  NodeId node;
  Access left, right;
  int result;
};

using Step = std::variant<Kernel, Matmul>;

struct Plan {
  Program program;
  std::vector<Buffer> buffers;  // The inputs, then the outputs, then the temporaries.
  std::vector<Step> steps;
};

// Fuses as much as it can without computing anything twice for the sake of a view.
Plan partition(Program program);

// The error for an instruction that met a divisor of 0, or an index of `value`.
Status fault(const Plan& plan, const Kernel& kernel, int instruction, int64_t value);

}  // namespace errbridge::fusion
