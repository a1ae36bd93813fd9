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
};

inline constexpr TargetRow kTargets[] = {
    {60, 0, kPascal, 49152, 80},
    {61, 0, kPascal, 49152, 80},
    {70, 0, kVolta, 98304, 90},
    {75, 0, kTuring, 65536, 100},
    {80, 0, kAmpere, 166912, 110},
    {86, 0, kAmpere, 101376, 111},
    {87, 0, kAmpere, 166912, 114},
    {88, 0, kAmpere, 101376, 130},
    {89, 0, kAda, 101376, 118},
    {90, 0, kHopper, 232448, 118},
    {90, 'a', kHopperOnly, 232448, 120},
    {100, 0, kBlackwell, 232448, 128},
    {100, 'f', kBlackwell10, 232448, 129},
    {100, 'a', kBlackwell10, 232448, 128},
    {103, 0, kBlackwell, 232448, 129},
    {103, 'f', kBlackwell10, 232448, 129},
    {103, 'a', kBlackwell10, 232448, 129},
    {107, 0, kBlackwell, 232448, 134},
    {107, 'f', kBlackwell10, 232448, 134},
    {107, 'a', kBlackwell10, 232448, 134},
    {110, 0, kBlackwell, 232448, 130},
    {110, 'f', kBlackwell10, 232448, 130},
    {110, 'a', kBlackwell10, 232448, 130},
    {120, 0, kBlackwell, 101376, 128},
    {120, 'f', kBlackwell12, 101376, 129},
    {120, 'a', kBlackwell12, 101376, 128},
    {121, 0, kBlackwell, 101376, 129},
    {121, 'f', kBlackwell12, 101376, 129},
    {121, 'a', kBlackwell12, 101376, 129},
};

struct Product {
  std::string_view name;
  int capability;
  int gigabytes;  // The most memory that is sold under the name, by NVIDIA's data sheets.
};

inline constexpr Product kProducts[] = {
    {"P100", 60, 16}, {"Quadro GP100", 60, 16},
    {"P40", 61, 24}, {"P4", 61, 8}, {"GTX 1080", 61, 8}, {"GTX 1080 Ti", 61, 11},
    {"V100", 70, 32}, {"V100S", 70, 32}, {"TITAN V", 70, 32}, {"Quadro GV100", 70, 32},
    {"T4", 75, 16}, {"T4G", 75, 16}, {"RTX 2060", 75, 12}, {"RTX 2070", 75, 8}, {"RTX 2080", 75, 8},
    {"RTX 2080 Ti", 75, 11}, {"TITAN RTX", 75, 24}, {"Quadro RTX 6000", 75, 24},
    {"Quadro RTX 8000", 75, 48},
    {"A100", 80, 80}, {"A800", 80, 80}, {"A30", 80, 24},
    {"A10", 86, 24}, {"A10G", 86, 24}, {"A40", 86, 48}, {"A16", 86, 16}, {"A2", 86, 16},
    {"RTX A4000", 86, 16}, {"RTX A5000", 86, 24}, {"RTX A6000", 86, 48}, {"A4000", 86, 16},
    {"A5000", 86, 24}, {"A6000", 86, 48}, {"RTX 3060", 86, 12}, {"RTX 3060 Ti", 86, 8},
    {"RTX 3070", 86, 8}, {"RTX 3070 Ti", 86, 8}, {"RTX 3080", 86, 16}, {"RTX 3080 Ti", 86, 16},
    {"RTX 3090", 86, 24}, {"RTX 3090 Ti", 86, 24},
    {"Jetson AGX Orin", 87, 64}, {"Jetson Orin NX", 87, 16}, {"Jetson Orin Nano", 87, 8},
    {"Orin", 87, 64},
    {"L4", 89, 24}, {"L20", 89, 48}, {"L40", 89, 48}, {"L40S", 89, 48}, {"RTX 4060", 89, 8},
    {"RTX 4060 Ti", 89, 16}, {"RTX 4070", 89, 12}, {"RTX 4070 Ti", 89, 16}, {"RTX 4080", 89, 16},
    {"RTX 4090", 89, 24}, {"RTX 4090 D", 89, 24}, {"RTX 4000 Ada", 89, 20},
    {"RTX 5000 Ada", 89, 32}, {"RTX 6000 Ada", 89, 48},
    {"H100", 90, 94}, {"H800", 90, 94}, {"H20", 90, 141}, {"H200", 90, 141}, {"GH200", 90, 144},
    {"B200", 100, 192}, {"GB200", 100, 192},
    {"B300", 103, 288}, {"GB300", 103, 288},
    {"Jetson T5000", 110, 128}, {"Jetson T4000", 110, 64}, {"Jetson AGX Thor", 110, 128},
    {"Jetson Thor", 110, 128}, {"Thor", 110, 128},
    {"RTX 5060", 120, 8}, {"RTX 5060 Ti", 120, 16}, {"RTX 5070", 120, 12}, {"RTX 5070 Ti", 120, 16},
    {"RTX 5080", 120, 16}, {"RTX 5090", 120, 32}, {"RTX 5090 D", 120, 32},
    {"RTX PRO 6000 Blackwell", 120, 96},
    {"GB10", 121, 128}, {"DGX Spark", 121, 128},
};

// Forms of a product that have less memory, and the word by which a driver's name shows each.
struct SmallerForm {
  std::string_view product;
  std::string_view word;
  int gigabytes;
};

inline constexpr SmallerForm kSmallerForms[] = {
    {"H100", "pcie", 80}, {"H800", "pcie", 80},
    {"RTX A4000", "laptop", 8}, {"RTX A5000", "laptop", 16}, {"RTX 3060", "laptop", 6},
    {"RTX 4070", "laptop", 8}, {"RTX 4080", "laptop", 12}, {"RTX 4090", "laptop", 16},
    {"RTX 4000 Ada", "laptop", 12}, {"RTX 5000 Ada", "laptop", 16},
    {"RTX 5070 Ti", "laptop", 12}, {"RTX 5090", "laptop", 24},
};
// clang-format on

}  // namespace detail
EB_TENSOR_END
