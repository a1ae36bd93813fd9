// The binary interface of DLPack 1, under our own names so that it cannot clash with a dlpack.h.
#pragma once

#include <errbridge/tensor/view.h>

EB_TENSOR_BEGIN
namespace dlpack {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

struct Type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

struct Tensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t ndim;
  Type dtype;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct Managed {
  Tensor tensor;
  void* context;
  void (*deleter)(Managed*);
};

struct Versioned {
  static constexpr std::uint64_t kReadOnly = 1, kCopied = 2, kPadded = 4;

  Version version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

// What `__dlpack_c_exchange_api__` points to.
struct Exchange {
  Version version;
  Exchange* older;
  void* allocate;
  void* export_managed;
  void* import_managed;
  int (*describe)(void* object, Tensor* out);  // May be null.
  void* current_stream;
};

inline std::optional<PrimDataType> to_dtype(Type type) noexcept {
  using P = PrimDataType;
  constexpr P narrow[] = {P::Float8_e3m4,     P::Float8_e4m3,     P::Float8_e4m3b11fnuz,
                          P::Float8_e4m3fn,   P::Float8_e4m3fnuz, P::Float8_e5m2,
                          P::Float8_e5m2fnuz, P::Float8_e8m0fnu};
  if (type.code == 17 && type.bits == 4 && (type.lanes == 1 || type.lanes == 2)) {
    return type.lanes == 1 ? P::Float4_e2m1fn : P::Float4_e2m1fn_x2;
  }
  const auto among = [&](std::initializer_list<P> choices) -> std::optional<P> {
    for (const P choice : choices) {
      if (size_of(choice) * 8 == type.bits && type.lanes == 1) return choice;
    }
    return std::nullopt;
  };
  switch (type.code) {
    case 0:
      return among({P::Int8, P::Int16, P::Int32, P::Int});
    case 1:
      return among({P::UInt8, P::UInt16, P::UInt32, P::UInt64});
    case 2:
      return among({P::Float, P::Half, P::Double});
    case 4:
      return among({P::BFloat16});
    case 5:
      return among({P::ComplexHalf, P::ComplexFloat, P::ComplexDouble});
    case 6:
      return among({P::Bool});
    default:
      return type.code >= 7 && type.code <= 14 ? among({narrow[type.code - 7]}) : std::nullopt;
  }
}

// Pinned memory is the host's, and managed memory its device's.
inline Device to_device(std::int32_t type, std::int32_t id) noexcept {
  if (type == 1 || type == 3 || type == 11) return {};
  return {type == 13 ? DeviceType::Cuda : static_cast<DeviceType>(type), id};
}

template <class Name>
Status read(const Tensor& tensor, std::uint64_t flags, const Name& name, TensorView& view) {
  EB_CHECK(tensor.ndim >= 0, errors::malformed_dlpack(name, "ndim", tensor.ndim));
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  EB_CHECK(rank <= kMaxRank, errors::rank_limit(name, rank, kMaxRank));
  EB_CHECK(rank == 0 || tensor.shape != nullptr, errors::malformed_dlpack(name, "shape", 0));
  EB_CHECK(tensor.device_type > 0,
           errors::malformed_dlpack(name, "device_type", tensor.device_type));
  view.device = to_device(tensor.device_type, tensor.device_id);
  EB_CHECK(view.device.index >= 0, errors::malformed_dlpack(name, "device_id", tensor.device_id));
  const std::optional<PrimDataType> dtype = to_dtype(tensor.dtype);
  EB_CHECK(dtype,
           errors::unsupported_dtype(name, "DLPack type " + std::to_string(tensor.dtype.code) +
                                               " of " + std::to_string(tensor.dtype.lanes) + " x " +
                                               std::to_string(tensor.dtype.bits) + " bits"));
  view.dtype = *dtype;
  view.shape.assign(tensor.shape, rank);
  if (tensor.strides != nullptr) {
    view.strides.assign(tensor.strides, rank);
  } else {
    view.set_row_major();
  }
  view.has_memory = tensor.data != nullptr;
  view.address =
      view.has_memory ? reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset : 0;
  view.writable = (flags & (Versioned::kReadOnly | Versioned::kCopied)) == 0;
  const bool packed = *dtype == PrimDataType::Float4_e2m1fn && (flags & Versioned::kPadded) == 0;
  view.quirk = packed ? Quirk::NotStrided : Quirk::None;
  return view.validate(name);
}

}  // namespace dlpack
EB_TENSOR_END
