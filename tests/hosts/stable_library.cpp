// Operators that keep to PyTorch's stable ABI.
#include <errbridge/pytorch.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>

#include "stories.h"

namespace {

using torch::stable::Tensor;

eb::Result<Tensor> returned(Tensor x, std::int64_t tile) {
  EB_CHECK(x.size(0) % tile == 0, tiles::errors::uneven("image", x.size(0), tile));
  return x;
}

Tensor thrown(const Tensor& x, std::int64_t tile) { return returned(x, tile).value(); }

}  // namespace

STABLE_TORCH_LIBRARY(stable_tiles, m) {
  m.def("returned(Tensor(a) x, int tile) -> Tensor(a)");
  m.def("thrown(Tensor(a) x, int tile) -> Tensor(a)");
}

STABLE_TORCH_LIBRARY_IMPL(stable_tiles, CPU, m) {
  m.impl("returned", TORCH_BOX(&eb::pytorch::kernel<&returned>));
  m.impl("thrown", TORCH_BOX(eb::pytorch::kernel<&thrown>));
}
