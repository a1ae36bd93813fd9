// A short list of sizes that needs no allocation.
#pragma once

#include <errbridge/tensor/nearest.h>

#include <cstdint>
#include <initializer_list>

EB_TENSOR_BEGIN

template <std::size_t Inline>
class SmallList {
 public:
  using value_type = std::int64_t;

  SmallList() noexcept {}  // NOLINT(modernize-use-equals-default): leaves the storage unset
  SmallList(std::initializer_list<std::int64_t> items) { assign(items.begin(), items.size()); }
  SmallList(const std::vector<std::int64_t>& items) { assign(items.data(), items.size()); }
  SmallList(const SmallList& other) { assign(other.data_, other.size_); }
  SmallList& operator=(const SmallList& other) {
    if (this != &other) assign(other.data_, other.size_);
    return *this;
  }
  ~SmallList() {
    if (EB_UNLIKELY(data_ != inline_)) delete[] data_;
  }

  // Leaves the items unset.
  void reset(std::size_t size) {
    size_ = 0;
    if (EB_UNLIKELY(size > capacity_)) grow(size);
    size_ = size;
  }
  void fill(std::size_t size, std::int64_t item) {
    reset(size);
    for (std::size_t i = 0; i < size; ++i) data_[i] = item;
  }
  void push_back(std::int64_t item) {
    if (EB_UNLIKELY(size_ == capacity_)) grow(2 * capacity_);
    data_[size_++] = item;
  }
  template <class Integer>
  void assign(const Integer* items, std::size_t size) {
    reset(size);
    for (std::size_t i = 0; i < size; ++i) data_[i] = items[i];
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  std::int64_t& operator[](std::size_t index) noexcept { return data_[index]; }
  std::int64_t operator[](std::size_t index) const noexcept { return data_[index]; }
  const std::int64_t* begin() const noexcept { return data_; }
  const std::int64_t* end() const noexcept { return data_ + size_; }
  std::vector<std::int64_t> to_vector() const { return {begin(), end()}; }

  friend bool operator==(const SmallList& a, const SmallList& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend bool operator!=(const SmallList& a, const SmallList& b) noexcept { return !(a == b); }

 private:
  EB_NOINLINE void grow(std::size_t capacity) {
    auto* room = new std::int64_t[capacity];
    std::copy(begin(), end(), room);
    if (data_ != inline_) delete[] data_;
    data_ = room;
    capacity_ = capacity;
  }

  std::int64_t* data_ = inline_;
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
  std::int64_t inline_[Inline];
};

// Sizes or strides.
using Dims = SmallList<8>;

// As in NumPy.
inline constexpr std::size_t kMaxRank = 64;

EB_TENSOR_END
