// One operator, with and without `kernel`. It does next to nothing, so that any cost would show.
#include <ATen/core/Tensor.h>
#include <errbridge/pytorch.h>
#include <torch/library.h>

namespace eb = errbridge;

namespace {

at::Tensor plain(const at::Tensor& x, std::int64_t tile) {
  TORCH_CHECK(tile > 0, "tile size ", tile, " is not positive");
  return x;
}

eb::Result<at::Tensor> typed(const at::Tensor& x, std::int64_t tile) {
  EB_CHECK(tile > 0, eb::error(eb::Kind::Validation, "tile size ", tile, " is not positive"));
  return x;
}

}  // namespace

TORCH_LIBRARY(bench, m) {
  m.def("plain(Tensor(a) x, int tile) -> Tensor(a)");
  m.def("typed(Tensor(a) x, int tile) -> Tensor(a)");
}

TORCH_LIBRARY_IMPL(bench, CPU, m) {
  m.impl("plain", &plain);
  m.impl("typed", eb::pytorch::kernel<&typed>);
}
