// What a kernel requires of one argument.
#pragma once

#include <errbridge/tensor/mesh.h>
#include <errbridge/tensor/view.h>

EB_TENSOR_BEGIN

// A size, -1 for any, or a name that stands for one size throughout a signature.
struct Extent {
  std::int64_t size = -1;
  std::string name;

  template <class T, detail::If<detail::is_integer<T>> = 0>
  Extent(T fixed) : size(static_cast<std::int64_t>(fixed)) {}
  template <class T, detail::If<detail::is_text<T>> = 0>
  Extent(const T& named) : name(detail::text_of(named)) {}
};

// `Spec(PrimDataType::Float, {"batch", 128}).require_contiguous().require_aligned(16)`.
struct Spec {
  std::vector<PrimDataType> dtypes;          // Any one of these; empty for any at all.
  std::optional<std::vector<Extent>> shape;  // Global sizes, under a mesh.
  // Without one, it has to be on the same device as the other arguments that have none.
  std::optional<Device> device;
  bool contiguous = false;
  std::int64_t align = 1;  // Of the first element, in bytes.
  // Its elements are then distinct, and lie in no other argument unless that is the very same view.
  bool writable = false;
  bool may_overlap = false;  // Lets a writable argument share memory with the others.
  int index_bits = 64;       // Of the signed integer that has to hold every offset.
  Mesh mesh;
  std::vector<Shard> shards;

  Spec() = default;
  explicit Spec(PrimDataType dtype) : dtypes{dtype} {}
  Spec(PrimDataType dtype, std::initializer_list<Extent> extents) : dtypes{dtype}, shape(extents) {}

  Spec require_device(Device on) && { return device = on, std::move(*this); }
  Spec require_contiguous() && { return contiguous = true, std::move(*this); }
  Spec require_aligned(std::int64_t bytes) && { return align = bytes, std::move(*this); }
  Spec require_writable() && { return writable = true, std::move(*this); }
  Spec require_index_bits(int bits) && { return index_bits = bits, std::move(*this); }
  Spec split(Mesh over, std::vector<Shard> axes) && {
    return mesh = std::move(over), shards = std::move(axes), std::move(*this);
  }

  // Success if the requirements make sense.
  Status validate() const {
    EB_CHECK(align > 0 && (align & (align - 1)) == 0,
             errors::invalid_setting("align", std::to_string(align), "a power of two"));
    EB_CHECK(index_bits == 8 || index_bits == 16 || index_bits == 32 || index_bits == 64,
             errors::invalid_setting("index_bits", std::to_string(index_bits), "8, 16, 32 or 64"));
    for (const Extent& extent : shape.value_or(std::vector<Extent>())) {
      EB_CHECK(extent.size >= -1, errors::invalid_setting("shape", std::to_string(extent.size),
                                                          "a size, -1 or a name"));
    }
    return mesh.validate();
  }

  // The requirements that depend on no other argument, apart from the shape.
  template <class Name>
  void check(const TensorInfo& info, const Name& name, ErrorList& found) const {
    if (EB_UNLIKELY(!accepts(info.dtype))) {
      found.add(dtypes.size() == 1 ? errors::input_dtype(name, dtypes[0], info.dtype)
                                   : errors::input_dtype_choice(name, dtypes, info.dtype));
    }
    if (EB_UNLIKELY(device && !device->accepts(info.device)) && info.device != Device::unplaced()) {
      found.add(errors::input_device(name, *device, info.device));
    }
    if (info.quirk != Quirk::None || writable || contiguous || align > 1 || index_bits < 64) {
      found.add(check_layout(info, name));
    }
  }

 private:
  bool accepts(PrimDataType dtype) const noexcept {
    for (const PrimDataType accepted : dtypes) {
      if (accepted == dtype) return true;
    }
    return dtypes.empty();
  }

  template <class Name>
  Status check_layout(const TensorInfo& info, const Name& name) const {
    EB_RETURN_IF_ERROR(info.check_plain(name));
    ErrorList found;
    if (writable) found.add(check_writable(info, name));
    if (contiguous && !is_contiguous(info) && !(writable && overlaps_itself(info))) {
      TensorInfo dense = info;
      dense.set_row_major();
      found.add(errors::not_contiguous(name, info.shape, dense.strides, info.strides));
    }
    if (align > 1) found.add(check_aligned(info, align, name));
    if (index_bits < 64) {
      const std::int64_t limit = (std::int64_t{1} << (index_bits - 1)) - 1;
      if (const std::int64_t largest = largest_offset(info); largest > limit) {
        found.add(errors::index_width(name, info.shape, largest, index_bits, limit));
      }
    }
    return found.status();
  }
};

EB_TENSOR_END
