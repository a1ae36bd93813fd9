// The sizes that a passing check has found.
#pragma once

#include <errbridge/tensor/dims.h>

EB_TENSOR_BEGIN

namespace detail {
template <class Argument>
class ShapeCheck;
}

// The global size of each named extent, in one call. It must not outlive its signature.
class Extents {
 public:
  // For "*batch", the product of its sizes. -1 for a name that no argument of the call has.
  std::int64_t operator[](std::string_view name) const noexcept {
    const std::size_t index = index_of(name);
    return index < sizes_.size() ? sizes_[index] : -1;
  }
  // The sizes that "*batch" stands for, given "batch". None for any other name.
  Dims shape(std::string_view name) const { return shape(index_of(name)); }

  // Both are in the order of `Signature::extent_names`.
  const SmallList<32>& sizes() const noexcept { return sizes_; }
  Dims shape(std::size_t index) const {
    Dims dims;
    if (index < starts_.size() && starts_[index] >= 0) {
      const std::int64_t* rank = groups_.begin() + starts_[index];
      dims.assign(rank + 1, static_cast<std::size_t>(*rank));
    }
    return dims;
  }

 private:
  template <class Argument>
  friend class detail::ShapeCheck;

  std::size_t index_of(std::string_view name) const noexcept {
    if (names_ == nullptr) return sizes_.size();
    return static_cast<std::size_t>(std::find(names_->begin(), names_->end(), name) -
                                    names_->begin());
  }

  const std::vector<std::string>* names_ = nullptr;
  SmallList<32> sizes_;
  SmallList<32> starts_;  // Where in `groups_` an extent of many axes is, or -1.
  SmallList<32> groups_;  // For each, the number of its axes and then their sizes.
};

EB_TENSOR_END
