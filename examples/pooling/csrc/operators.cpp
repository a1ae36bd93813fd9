#include <ATen/core/Tensor.h>
#include <errbridge/pytorch.h>
#include <pooling/errors.h>
#include <torch/library.h>

#include <numeric>

namespace eb = errbridge;

namespace {

eb::Result<at::Tensor> mean(const at::Tensor& x, std::int64_t window) {
  using namespace eb::tensor;
  static const Signature signature{
      {"x", Spec(PrimDataType::Float, {"rows", "width"}).require_contiguous()}};
  EB_ASSIGN_OR_RETURN(const Extents extents, signature.check(x));
  const std::int64_t width = extents["width"];
  EB_CHECK(window > 0 && width % window == 0, pooling::errors::uneven_window("x", width, window));

  at::Tensor means = x.new_empty({extents["rows"], width / window});
  const float* from = x.const_data_ptr<float>();
  float* to = means.mutable_data_ptr<float>();
  for (std::int64_t i = 0; i < means.numel(); ++i, from += window) {
    to[i] = std::accumulate(from, from + window, 0.0F) / static_cast<float>(window);
  }
  return means;
}

}  // namespace

TORCH_LIBRARY(pooling, m) { m.def("mean(Tensor x, int window) -> Tensor"); }
TORCH_LIBRARY_IMPL(pooling, CPU, m) { m.impl("mean", eb::pytorch::kernel<&mean>); }
