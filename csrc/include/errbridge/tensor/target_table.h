// The facts about NVIDIA's targets.
//
// A target has a feature if NVRTC compiles one instruction of it to a CUBIN, which the tests
// repeat. The limits are those of `cuda::arch_traits` in CCCL, and of the compiler. None was
// measured on a GPU.
#pragma once

#include <errbridge/tensor/nearest.h>

#include <cstdint>

EB_TENSOR_BEGIN
namespace detail {

// clang-format off
inline constexpr std::string_view kFeatures[] = {
    "f16_cvt", "f16_arith", "bf16_cvt", "bf16_cvt_to_f32", "bf16_cvt_from_f16", "bf16_fma",
    "bf16_add", "bf16_mul", "bf16_atomic_add", "fp8_e4m3_cvt", "fp8_e5m2_cvt", "fp8_e8m0_cvt",
    "fp6_e2m3_cvt", "fp4_e2m1_cvt", "f16_mma_m8n8k4", "f16_mma_m16n8k8", "f16_mma_m16n8k16",
    "bf16_mma", "tf32_mma", "fp8_mma", "fp4_mma_sync", "ldmatrix", "cp_async", "tma_bulk",
    "tma_tensor", "clusters", "wgmma", "tcgen05", "setmaxnreg", "ld_256bit"};

// The bits of the features that `names` lists between spaces.
constexpr std::uint64_t features(std::string_view names) {
  std::uint64_t bits = 0;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    for (std::size_t i = 0; i < std::size(kFeatures); ++i) {
      if (kFeatures[i] == name) bits |= std::uint64_t{1} << i;
    }
  }
  return bits;
}

inline constexpr std::uint64_t kPascal = features("f16_cvt f16_arith");
inline constexpr std::uint64_t kVolta = kPascal | features("f16_mma_m8n8k4");
inline constexpr std::uint64_t kTuring = kVolta | features("f16_mma_m16n8k8 ldmatrix");
inline constexpr std::uint64_t kAmpere = kTuring | features(
    "bf16_cvt bf16_cvt_to_f32 bf16_fma f16_mma_m16n8k16 bf16_mma tf32_mma cp_async");
inline constexpr std::uint64_t kAda = kAmpere | features("fp8_e4m3_cvt fp8_e5m2_cvt fp8_mma");
inline constexpr std::uint64_t kHopper = kAda | features(
    "bf16_cvt_from_f16 bf16_add bf16_mul bf16_atomic_add tma_bulk tma_tensor clusters");
inline constexpr std::uint64_t kHopperOnly = kHopper | features("wgmma setmaxnreg");
inline constexpr std::uint64_t kBlackwell = kHopper | features("ld_256bit");
inline constexpr std::uint64_t kBlackwell10 = kBlackwell | features(
    "fp8_e8m0_cvt fp6_e2m3_cvt fp4_e2m1_cvt tcgen05 setmaxnreg");
inline constexpr std::uint64_t kBlackwell12 = kBlackwell | features(
    "fp8_e8m0_cvt fp6_e2m3_cvt fp4_e2m1_cvt fp4_mma_sync setmaxnreg");

struct TargetRow {
  int capability;  // Ten times the major version, plus the minor.
  char suffix;     // 'a' for one capability alone, 'f' for its family, or 0.
  std::uint64_t features;
  int shared_bytes;  // For each block, once a kernel opts in.
  int since;         // The first CUDA that compiles for it, likewise.
  std::string_view products;
};

inline constexpr TargetRow kTargets[] = {
    {60, 0, kPascal, 49152, 80, "P100,Quadro GP100"},
    {61, 0, kPascal, 49152, 80, "P40,P4,GTX 1080,GTX 1080 Ti"},
    {70, 0, kVolta, 98304, 90, "V100,TITAN V,Quadro GV100"},
    {75, 0, kTuring, 65536, 100, "T4,RTX 2080,Quadro RTX 6000"},
    {80, 0, kAmpere, 166912, 110, "A100,A30"},
    {86, 0, kAmpere, 101376, 111, "A10,A40,A16,A2,RTX A6000,RTX 3090"},
    {87, 0, kAmpere, 166912, 114, "Jetson AGX Orin,Jetson Orin NX,Jetson Orin Nano"},
    {89, 0, kAda, 101376, 118, "L4,L40,L40S,RTX 4090,RTX 6000 Ada"},
    {90, 0, kHopper, 232448, 118, "H100,H200,GH200"},
    {90, 'a', kHopperOnly, 232448, 120, ""},
    {100, 0, kBlackwell, 232448, 128, "B200,GB200"},
    {100, 'f', kBlackwell10, 232448, 129, ""},
    {100, 'a', kBlackwell10, 232448, 128, ""},
    {103, 0, kBlackwell, 232448, 129, "B300,GB300"},
    {103, 'f', kBlackwell10, 232448, 129, ""},
    {103, 'a', kBlackwell10, 232448, 129, ""},
    {110, 0, kBlackwell, 232448, 130, "Jetson T5000,Jetson T4000"},
    {110, 'a', kBlackwell10, 232448, 130, ""},
    {120, 0, kBlackwell, 101376, 128, "RTX 5090,RTX 5080,RTX PRO 6000 Blackwell"},
    {120, 'f', kBlackwell12, 101376, 129, ""},
    {120, 'a', kBlackwell12, 101376, 128, ""},
    {121, 0, kBlackwell, 101376, 129, "GB10,DGX Spark"},
    {121, 'f', kBlackwell12, 101376, 129, ""},
    {121, 'a', kBlackwell12, 101376, 129, ""},
};
// clang-format on

}  // namespace detail
EB_TENSOR_END
