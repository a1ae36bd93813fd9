// Checks all the arguments of a call against their specs, and against each other.
#pragma once

#include <errbridge/tensor/spec.h>

EB_TENSOR_BEGIN

struct Parameter {
  std::string name;
  Spec spec;
  TensorId id{};  // If set, errors carry this in place of the name, for a `NameTable` to resolve.
};

// The global size of each named extent, in one call. It must not outlive its signature.
class Extents {
 public:
  // -1 for a name that the signature does not have.
  std::int64_t operator[](std::string_view name) const noexcept {
    const auto found = std::find(names_->begin(), names_->end(), name);
    return found == names_->end() ? -1 : sizes_[static_cast<std::size_t>(found - names_->begin())];
  }
  // In the order of `Signature::extent_names`.
  const SmallList<32>& sizes() const noexcept { return sizes_; }

 private:
  friend class Signature;
  const std::vector<std::string>* names_ = nullptr;
  SmallList<32> sizes_;
};

//   static const Signature signature{{"x", Spec(Float, {"batch", "d"})}, {"w", Spec(Float,
//   {"d"})}}; EB_ASSIGN_OR_RETURN(const Extents extents, signature.check(x, w));
//
// It never changes once built, so threads may share it. A passing check allocates nothing.
class Signature {
 public:
  Signature(std::initializer_list<Parameter> parameters)
      : Signature(std::vector<Parameter>(parameters)) {}
  explicit Signature(std::vector<Parameter> parameters) : parameters_(std::move(parameters)) {
    for (const Parameter& parameter : parameters_) {
      status_ = std::move(status_).with_related(declare(parameter));
    }
  }

  // Whether the specs make sense. If they do not, every check returns this.
  const Status& status() const noexcept { return status_; }
  const std::vector<Parameter>& parameters() const noexcept { return parameters_; }
  const std::vector<std::string>& extent_names() const noexcept { return names_; }

  // Whether the splits suit the declared sizes and each other. Every check starts with this.
  const Status& sharding_status() const noexcept { return sharding_; }

  // Reports every mistake. The arguments are `TensorInfo`s or `TensorView`s, in order. Success
  // counts as a write to each view that has to be writable.
  template <class... Arguments>
  Result<Extents> check(const Arguments&... arguments) const {
    const TensorInfo* const all[] = {&arguments..., nullptr};
    EB_CHECK(sizeof...(arguments) == parameters_.size(),
             errors::input_count(parameters_.size(), sizeof...(arguments)));
    Extents extents;
    ErrorList found;
    const auto at = [&](std::size_t index) { return all[index]; };
    check_each(at, extents, found, [](std::size_t index) { return index; });
    EB_RETURN_IF_ERROR(found.status());
    [[maybe_unused]] std::size_t index = 0;
    (count_write(index++, &arguments, found), ...);
    EB_RETURN_IF_ERROR(found.status());
    return extents;
  }

  // The general form. `argument(i)` points to that for parameter i, or is null to leave it out, and
  // `position(i)` is its place in the user's call.
  template <class Argument, class Position>
  void check_each(const Argument& argument, Extents& extents, ErrorList& found,
                  const Position& position) const {
    extents.names_ = &names_;
    extents.sizes_.reset(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) extents.sizes_[i] = -1;
    if (EB_UNLIKELY(!status_.ok() || !sharding_.ok())) {
      return found.add(status_.ok() ? sharding_ : status_);
    }
    const std::size_t count = parameters_.size();
    const TensorInfo* placed = nullptr;
    bool mixed = false;
    for (std::size_t i = 0; i < count; ++i) {
      const TensorInfo* info = argument(i);
      if (info == nullptr) continue;
      if (EB_UNLIKELY(!info->is_valid())) {
        found.add(info->validate(name(i)));
        continue;
      }
      const Spec& spec = parameters_[i].spec;
      spec.check(*info, name(i), found);
      if (spec.shape) check_shape(i, argument, extents, found, position);
      if (spec.writable && !spec.may_overlap) check_apart(i, argument, found);
      if (spec.device || info->device == Device::unplaced()) continue;
      mixed = mixed || (placed != nullptr && placed->device != info->device);
      placed = info;
    }
    if (EB_UNLIKELY(mixed)) found.add(mixed_devices(argument));
    for (std::size_t i = 0; i < count && found.empty(); ++i) count_write(i, argument(i), found);
  }

 private:
  struct Axis {
    std::int64_t size;  // Global; -1 if it is free or named.
    int slot;           // Among the named extents, or -1.
    MeshAxis split;
  };

  // Builds its field only when an error takes it.
  struct Name {
    const Parameter& parameter;
    operator field::Tensor() const {
      return parameter.id == TensorId{} ? field::Tensor(parameter.name) : parameter.id;
    }
  };

  Name name(std::size_t index) const noexcept { return {parameters_[index]}; }
  field::Axis axis_field(std::size_t index, std::size_t axis) const {
    return {name(index), axis, (*parameters_[index].spec.shape)[axis].name};
  }

  void count_write(std::size_t /*index*/, const TensorInfo* /*info*/, ErrorList& /*found*/) const {}
  void count_write(std::size_t index, const TensorView* view, ErrorList& found) const {
    if (view != nullptr && parameters_[index].spec.writable) found.add(view->count_write());
  }

  Status declare(const Parameter& parameter) {
    const Spec& spec = parameter.spec;
    const std::size_t index = axes_.size();
    axes_.emplace_back();
    EB_RETURN_IF_ERROR(spec.validate());
    const std::size_t rank = spec.shape ? spec.shape->size() : 0;
    EB_ASSIGN_OR_RETURN(const auto splits, splits_of(spec.mesh, spec.shards, rank, name(index)));
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const Extent& extent = (*spec.shape)[axis];
      int slot = -1;
      if (!extent.name.empty()) {
        slot =
            static_cast<int>(std::find(names_.begin(), names_.end(), extent.name) - names_.begin());
        if (slot == static_cast<int>(names_.size())) names_.push_back(extent.name);
      }
      const Status split = check_split(index, axis, {extent.size, slot, splits[axis]});
      sharding_ = std::move(sharding_).with_related(split);
      axes_.back().push_back({extent.size, slot, splits[axis]});
    }
    return {};
  }

  // An extent has one multiplier, wherever it is split.
  Status check_split(std::size_t index, std::size_t axis, const Axis& ours) const {
    if (ours.size >= 0) return local_size(ours.size, ours.split, name(index), axis).status();
    for (std::size_t i = 0; ours.slot >= 0 && ours.split.size > 1 && i < axes_.size(); ++i) {
      for (std::size_t j = 0; j < axes_[i].size(); ++j) {
        const Axis& other = axes_[i][j];
        if (other.slot != ours.slot || other.split.size == 1) continue;
        EB_CHECK(other.split.size == ours.split.size,
                 errors::split_conflict(axis_field(i, j), other.split.size, axis_field(index, axis),
                                        ours.split.size));
        return {};
      }
    }
    return {};
  }

  template <class Argument, class Position>
  void check_shape(std::size_t index, const Argument& argument, Extents& extents, ErrorList& found,
                   const Position& position) const {
    const TensorInfo& info = *argument(index);
    const std::vector<Axis>& axes = axes_[index];
    if (EB_UNLIKELY(info.rank() != axes.size())) {
      return found.add(
          errors::input_rank(name(index), position(index), axes.size(), info.rank(), info.shape));
    }
    for (std::size_t j = 0; j < axes.size(); ++j) {
      const Axis& axis = axes[j];
      std::int64_t size = 0;
      if (EB_UNLIKELY(__builtin_mul_overflow(info.shape[j], axis.split.size, &size))) {
        found.add(global_size(info.shape[j], axis.split).status());
      } else if (axis.slot >= 0) {
        std::int64_t& bound = extents.sizes_[static_cast<std::size_t>(axis.slot)];
        if (bound < 0) bound = size;
        if (EB_UNLIKELY(bound != size)) found.add(conflict(index, j, bound, size, argument));
      } else if (EB_UNLIKELY(axis.size >= 0 && axis.size != size)) {
        found.add(noting_split(errors::input_size(axis_field(index, j), axis.size, size), index, j,
                               size));
      }
    }
  }

  Status noting_split(Status status, std::size_t index, std::size_t axis, std::int64_t size) const {
    const MeshAxis& split = axes_[index][axis].split;
    if (split.size == 1) return status;
    return std::move(status).with_context("size ", size, " is that of ", split.size, " shards of ",
                                          size / split.size, " along mesh axis `", split.name, "`");
  }

  // Finds the axis that first gave the extent its size.
  template <class Argument>
  EB_NOINLINE Status conflict(std::size_t index, std::size_t axis, std::int64_t bound,
                              std::int64_t size, const Argument& argument) const {
    const Axis& ours = axes_[index][axis];
    for (std::size_t i = 0; i <= index; ++i) {
      const TensorInfo* info = argument(i);
      if (info == nullptr || !info->is_valid() || info->rank() != axes_[i].size()) continue;
      for (std::size_t j = 0; j < info->rank(); ++j) {
        if (axes_[i][j].slot != ours.slot) continue;
        EB_RETURN_IF_ERROR(local_size(bound, ours.split, name(index), axis));
        EB_RETURN_IF_ERROR(local_size(size, axes_[i][j].split, name(i), j));
        Status status =
            errors::extent_conflict(axis_field(i, j), bound, axis_field(index, axis), size);
        return noting_split(noting_split(std::move(status), i, j, bound), index, axis, size);
      }
    }
    return error(Kind::Internal, "an extent has a size that no argument gave it");
  }

  template <class Argument>
  void check_apart(std::size_t index, const Argument& argument, ErrorList& found) const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Spec& spec = parameters_[i].spec;
      const TensorInfo* other = argument(i);
      const bool reported = i < index && spec.writable && !spec.may_overlap;
      if (i == index || reported || other == nullptr || !other->is_valid()) continue;
      if (!same_elements(*argument(index), *other) && share_memory(*argument(index), *other)) {
        found.add(errors::overlaps_argument(name(index), name(i)));
      }
    }
  }

  template <class Argument>
  EB_NOINLINE Status mixed_devices(const Argument& argument) const {
    std::vector<Name> names;
    std::vector<Device> devices;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (argument(i) == nullptr || parameters_[i].spec.device) continue;
      if (argument(i)->device == Device::unplaced()) continue;
      names.push_back(name(i));
      devices.push_back(argument(i)->device);
    }
    return errors::mixed_devices(names, devices);
  }

  std::vector<Parameter> parameters_;
  std::vector<std::vector<Axis>> axes_;
  std::vector<std::string> names_;
  Status status_;
  Status sharding_;
};

EB_TENSOR_END
