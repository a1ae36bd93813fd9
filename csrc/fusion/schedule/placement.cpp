// A node joins the latest kernel that computes one of its operands, if it can. Everything else that
// it needs then comes from earlier steps, so the steps are in order as they are made.
#include "schedule/placement.h"

#include <map>

namespace errbridge::fusion {
namespace {

// Each unit is at most one parameter of 16 bytes, and the oldest targets allow 4096 bytes. It also
// keeps a kernel quick to compile.
constexpr size_t kMaxCost = 240;

template <class T>
std::vector<T> squeezed(const std::vector<T>& values, const Sizes& shape) {
  std::vector<T> kept;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) kept.push_back(values[axis]);
  }
  return kept;
}

// The stride of each axis of `shape`, from an access to it.
Sizes full_strides(const Access& access, const Sizes& shape) {
  Sizes strides;
  size_t next = 0;
  for (const int64_t size : shape) strides.push_back(size == 1 ? 0 : access.strides[next++]);
  return strides;
}

Access make_access(int buffer, int64_t offset, const Sizes& shape, const Sizes& strides) {
  return {buffer, offset, squeezed(shape, shape), squeezed(strides, shape)};
}

class Placer {
 public:
  explicit Placer(Plan& plan) : plan_(plan), nodes_(plan.program.nodes), places_(nodes_.size()) {}

  Placement run() {
    const Program& program = plan_.program;
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      const Input& input = program.inputs[i];
      places_[input.node].access =
          add_buffer(Buffer::Role::Input, i, input.node, input.info.strides.to_vector());
    }
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      const Output& output = program.outputs[i];
      outputs_.emplace(output.node,
                       add_buffer(Buffer::Role::Output, i, output.node, output.strides));
      plan_.buffers.back().id = output.id;
    }
    const std::vector<bool> live = program.live();
    for (NodeId id = 0; id < static_cast<NodeId>(nodes_.size()); ++id) {
      places_[id].same = id;
      if (!live[id] || is_empty(id)) continue;
      place(id);
      for (auto [at, end] = outputs_.equal_range(id); at != end; ++at) write_output(id, at->second);
    }
    return {std::move(places_), std::move(groups_)};
  }

 private:
  bool is_empty(NodeId id) const { return count(nodes_[id].shape) == 0; }
  Sizes domain_of(NodeId id) const { return squeezed(nodes_[id].shape, nodes_[id].shape); }
  Place& root(NodeId id) { return places_[places_[id].same]; }

  Access add_buffer(Buffer::Role role, size_t index, NodeId id, const Sizes& strides) {
    const Node& node = nodes_[id];
    plan_.buffers.push_back({role, index, node.dtype, node.shape, strides, node.id});
    return make_access(static_cast<int>(plan_.buffers.size() - 1), 0, node.shape, strides);
  }
  Access add_temporary(NodeId id) {
    return add_buffer(Buffer::Role::Temporary, 0, id, dense_strides(nodes_[id].shape));
  }

  void place(NodeId id) {
    const Node& node = nodes_[id];
    switch (node.op) {
      case Op::Input:
      case Op::Constant:
        return;
      case Op::Iota:
        places_[id].access = make_access(-1, 0, node.shape, {1});
        return;
      case Op::View:
        return place_view(id);
      case Op::Reshape:
        return place_reshape(id);
      case Op::Cat:
        return place_cat(id);
      case Op::Matmul:
        return place_matmul(id);
      case Op::Reduce:
        return place_reduction(id);
      case Op::Gather: {
        const int ready = in_buffer(node.operands[0]).ready;
        return compute(id, join(domain_of(id), {node.operands[1]}, {}, ready));
      }
      default:
        return compute(id, join(domain_of(id), node.operands));
    }
  }

  struct Seat {
    int step;
    bool per_row;
  };

  void compute(NodeId id, Seat seat) {
    places_[id].step = seat.step;
    places_[id].per_row = seat.per_row;
    groups_[seat.step].tasks.push_back({id, seat.per_row, std::nullopt});
  }

  // Finds a kernel for work on `operands`, which all have the shape `domain`.
  Seat join(const Sizes& domain, const std::vector<NodeId>& operands,
            const std::vector<bool>& reduced = {}, int ready = -1) {
    Seat seat{-1, false};
    for (const NodeId operand : operands) {
      const Place& from = root(operand);
      if (from.step > seat.step) seat = {from.step, from.per_row};
      if (from.step < 0) ready = std::max(ready, from.ready);
    }
    const size_t cost = 1 + operands.size();
    const auto accepts = [&](int step) {
      const Group& group = groups_[step];
      return group.cost + cost <= kMaxCost &&
             (reduced.empty() || group.reduced.empty() || group.reduced == reduced);
    };
    if (seat.step <= ready || !accepts(seat.step) || (seat.per_row && !reduced.empty())) {
      const auto [latest, is_new] = latest_.try_emplace(domain, -1);
      if (latest->second <= std::max(seat.step, ready) || !accepts(latest->second)) {
        latest->second = static_cast<int>(groups_.size());
        groups_.emplace_back().domain = domain;
      }
      seat = {latest->second, false};
    }
    groups_[seat.step].cost += cost;
    if (!reduced.empty()) groups_[seat.step].reduced = reduced;
    for (const NodeId operand : operands) {
      if (root(operand).step >= 0 && root(operand).step != seat.step) in_memory(operand);
    }
    return seat;
  }

  int store(NodeId id, const Access& to) {
    const Seat seat = join(to.shape, {id});
    groups_[seat.step].tasks.push_back({id, seat.per_row, to});
    return seat.step;
  }

  void write_output(NodeId id, const Access& to) {
    if (root(id).access && root(id).access->buffer == to.buffer) return;
    const int step = store(id, to);
    if (root(id).step == step && !root(id).access && nodes_[places_[id].same].op != Op::View) {
      root(id).access = to;
      root(id).ready = step;
    }
  }

  // A new dense copy.
  Place copy_of(NodeId id) {
    Place copy{.access = add_temporary(id)};
    if (!is_empty(id)) copy.ready = store(id, *copy.access);
    return copy;
  }

  // Where the value can be loaded from. A kernel that has it in registers is told to store it.
  const Place& in_memory(NodeId of) {
    const NodeId id = places_[of].same;
    Place& place = places_[id];
    if (place.access) return place;
    if (place.step < 0) {
      const Place copy = copy_of(id);
      place.access = copy.access;
      place.ready = copy.ready;
    } else if (nodes_[id].op == Op::View) {
      view_memory(id);
    } else {
      place.access = add_temporary(id);
      place.ready = place.step;
      groups_[place.step].tasks.push_back({id, place.per_row, place.access});
    }
    return place;
  }

  // Likewise, but never the mere formula of an iota.
  const Place& in_buffer(NodeId id) {
    if (in_memory(id).access->buffer < 0) {
      const Place copy = copy_of(id);
      root(id).access = copy.access;
      root(id).ready = copy.ready;
    }
    return root(id);
  }

  void view_memory(NodeId id) {
    const Node& node = nodes_[id];
    const Place& from = in_memory(node.operands[0]);
    const Sizes inner = full_strides(*from.access, nodes_[node.operands[0]].shape);
    int64_t offset = from.access->offset;
    for (size_t axis = 0; axis < inner.size(); ++axis) offset += node.starts[axis] * inner[axis];
    Sizes strides;
    for (const Source& source : node.sources) {
      strides.push_back(source.axis < 0 ? 0 : arithmetic::Mul(inner[source.axis], source.step));
    }
    places_[id].access = make_access(from.access->buffer, offset, node.shape, strides);
    places_[id].ready = from.ready;
  }

  // For a view that keeps all of its operand, in order: which of its axes are new.
  std::optional<std::vector<bool>> new_axes(const Node& view) const {
    const Sizes& before = nodes_[view.operands[0]].shape;
    std::vector<bool> is_new;
    int last = -1;
    size_t kept = 0;
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      const Source& source = view.sources[axis];
      if (view.shape[axis] == 1) continue;
      is_new.push_back(source.axis < 0 || before[source.axis] == 1);
      if (is_new.back()) continue;
      if (source.axis < last || before[source.axis] != view.shape[axis]) return std::nullopt;
      last = source.axis;
      ++kept;
    }
    return kept == squeezed(before, before).size() ? std::optional(is_new) : std::nullopt;
  }

  void place_view(NodeId id) {
    const NodeId operand = nodes_[id].operands[0];
    const Place& from = root(operand);
    const std::optional<std::vector<bool>> added = new_axes(nodes_[id]);
    if (added && std::ranges::count(*added, true) == 0) {
      places_[id].same = places_[operand].same;
    } else if (added && from.per_row && groups_[from.step].reduced == *added &&
               groups_[from.step].domain == domain_of(id)) {
      places_[id].step = from.step;  // It undoes that kernel's reduction, as in a softmax.
    } else {
      view_memory(id);
    }
  }

  void place_reshape(NodeId id) {
    const NodeId operand = nodes_[id].operands[0];
    if (domain_of(id) == domain_of(operand)) {
      places_[id].same = places_[operand].same;
      return;
    }
    Place from = in_memory(operand);
    if (collapsed(*from.access).shape.size() > 1) from = copy_of(operand);
    const Access flat = collapsed(*from.access);
    Sizes strides = dense_strides(nodes_[id].shape);
    for (int64_t& stride : strides) stride = arithmetic::Mul(stride, flat.strides[0]);
    places_[id].access = make_access(flat.buffer, flat.offset, nodes_[id].shape, strides);
    places_[id].ready = from.ready;
  }

  void place_reduction(NodeId id) {
    const Node& node = nodes_[id];
    const NodeId operand = node.operands[0];
    const Sizes& shape = nodes_[operand].shape;
    std::vector<bool> reduced(shape.size());
    for (const int axis : node.axes) reduced[axis] = true;
    reduced = squeezed(reduced, shape);
    if (std::ranges::count(reduced, true) == 0) {
      places_[id].same = places_[operand].same;
    } else {
      compute(id, {join(domain_of(operand), {operand}, reduced).step, true});
    }
  }

  // The buffer of an output that is row-major, or else a temporary.
  Access own_buffer(NodeId id) {
    for (auto [at, end] = outputs_.equal_range(id); at != end; ++at) {
      if (plan_.buffers[at->second.buffer].strides == dense_strides(nodes_[id].shape))
        return at->second;
    }
    return add_temporary(id);
  }

  void place_cat(NodeId id) {
    const Node& node = nodes_[id];
    const Access whole = own_buffer(id);
    const Sizes strides = dense_strides(node.shape);
    int64_t offset = 0;
    for (const NodeId part : node.operands) {
      if (is_empty(part)) continue;
      const int step = store(part, make_access(whole.buffer, offset, nodes_[part].shape, strides));
      places_[id].ready = std::max(places_[id].ready, step);
      offset += nodes_[part].shape[node.axes[0]] * strides[node.axes[0]];
    }
    places_[id].access = whole;
  }

  Access matrices(NodeId id) {
    Access access = *(is_empty(id) ? copy_of(id) : in_buffer(id)).access;
    const Buffer& buffer = plan_.buffers[access.buffer];
    const bool by_value =
        buffer.role == Buffer::Role::Input && plan_.program.inputs[buffer.index].by_value;
    if (access.offset != 0 || by_value) access = *copy_of(id).access;
    return {access.buffer, 0, nodes_[id].shape, full_strides(access, nodes_[id].shape)};
  }

  void place_matmul(NodeId id) {
    const Access left = matrices(nodes_[id].operands[0]), right = matrices(nodes_[id].operands[1]);
    const Access result = own_buffer(id);
    places_[id].access = result;
    places_[id].ready = static_cast<int>(groups_.size());
    groups_.emplace_back().matmul = Matmul{id, left, right, result.buffer};
  }

  Plan& plan_;
  const std::vector<Node>& nodes_;
  std::vector<Place> places_;
  std::vector<Group> groups_;
  std::multimap<NodeId, Access> outputs_;
  std::map<Sizes, int> latest_;  // The last kernel over each domain.
};

}  // namespace

Placement place_nodes(Plan& plan) { return Placer(plan).run(); }

Access collapsed(const Access& access) {
  Access merged{access.buffer, access.offset, {}, {}};
  for (size_t axis = 0; axis < access.shape.size(); ++axis) {
    const int64_t size = access.shape[axis], stride = access.strides[axis];
    if (axis > 0 && merged.strides.back() == arithmetic::Mul(stride, size)) {
      merged.shape.back() *= size;
      merged.strides.back() = stride;
    } else {
      merged.shape.push_back(size);
      merged.strides.push_back(stride);
    }
  }
  return merged.shape.empty() ? Access{access.buffer, access.offset, {1}, {1}} : merged;
}

}  // namespace errbridge::fusion
