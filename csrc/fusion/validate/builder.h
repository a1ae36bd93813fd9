// Validates a definition one value at a time, and turns it into primitives.
//
// The same rules run twice: as the user defines, with some sizes unknown, and again for each new
// set of inputs, with all of them known.
#pragma once

#include <map>
#include <set>

#include "ir/program.h"

namespace errbridge::fusion {

struct Dim {
  int64_t size = 1;  // Global, under a mesh. It may be kUnknown.
  int split = -1;    // Which of the builder's mesh axes it is split along, if any.
  AxisId origin{};   // The input's axis that gave it its size, if one did.
  bool expanded = false;
};
using Shape = std::vector<Dim>;

// What is known of a value.
struct Typed {
  NodeId node = -1;  // None if it is faulty, or follows from a faulty value.
  TensorId id{};
  DType dtype{};
  Shape shape{};
  bool is_scalar = false;
  // For a scalar: its value in its compute type, unless only a call can tell it; whether an input
  // decides that value; and whether the user chose its dtype, as they do not for a Python number.
  std::optional<Scalar> known{};
  bool varies = false;
  bool is_declared = false;
  Sizes stride_order{};

  size_t rank() const { return shape.size(); }
  // The value, if it can serve as a size.
  std::optional<int64_t> integer() const {
    if (!known || category(dtype) != Category::Integer || !fits(*known, DType::Int)) return {};
    return std::get<int64_t>(cast(*known, DType::Int));
  }
};

// The arguments of one call, one for each input value in order, and this device's place in a mesh.
struct Call {
  std::vector<tensor::TensorView> inputs;
  std::vector<Scalar> scalars;  // Likewise, where the input is a scalar.
  std::map<std::string, int64_t> coordinates;
};

class Builder {
 public:
  // With no `call`, the inputs are as declared.
  explicit Builder(const Definition& definition, const Call* call = nullptr);

  // Takes the definition's next value. A consequence of an earlier fault is a success.
  Status add_next();
  Status add_output(const Returned& returned);

  const Typed& typed(ValueId id) const { return values_[id]; }
  const Program& program() const { return program_; }
  Program take_program() { return std::move(program_); }
  // Collectives that the program would need. They stop it running, but are not its mistakes.
  Status collectives() const;
  // Why it cannot run until told where in the mesh this device is.
  const Status& unplaced() const { return unplaced_; }
  // Whether the program holds only for one value of a scalar input, as when that decides a size.
  bool relies_on(ValueId input) const { return relied_on_.contains(input); }

  // The rest is for the rules, and is about the operation being added.

  const Operation& operation() const;
  std::string_view name() const { return operation().spelling; }
  TensorId result_id() const { return TensorId(current()); }
  const Typed& operand(size_t index) const { return values_[operation().operands[index]]; }
  // An operand that has to be a tensor.
  Result<Typed> tensor(size_t index) const;
  // A list of integers, each of which is missing if only a call can tell it.
  Result<std::vector<std::optional<int64_t>>> numbers(size_t argument);
  // A list of integers that have to be known now.
  Result<Sizes> literals(size_t argument, std::string_view what);
  // Notes that the rule has read a scalar's value.
  void rely_on(ValueId scalar);
  bool flag(size_t argument) const { return operation().arguments[argument][0].literal != 0; }
  // Distinct axes of `of`, which may count from the end. `rank` is by default its own.
  Result<std::vector<int>> axes(size_t argument, const Typed& of, std::optional<size_t> rank = {});

  int64_t ways(const Dim& dim) const { return dim.split < 0 ? 1 : splits_[dim.split].size; }
  // Notes that the operation needs a collective, if the axis is split. Returns the axis, whole.
  Dim whole(const Typed& of, size_t axis, std::string_view collective);
  // Notes that the operation's result is only this device's part, if any of `axes` is split.
  void reduce_across(const Typed& of, const std::vector<int>& axes);
  // Likewise for the axes that a product sums over. A whole one is cut to match a split one.
  void contract(Typed& a, int i, Typed& b, int j);
  // One axis from two that have to agree. Under `broadcast`, a size of 1 gives way.
  Result<Dim> unify(const Typed& a, size_t i, const Typed& b, size_t j, bool broadcast);

  Typed emit(Op op, DType dtype, Shape shape, std::vector<NodeId> operands);
  Node& node(const Typed& typed) { return program_.nodes[typed.node]; }
  Typed constant(const Scalar& value, DType dtype, Shape shape = {});
  Typed cast(const Typed& from, DType dtype);
  Typed view(const Typed& of, Shape shape, std::vector<Source> sources, Sizes starts = {});
  // `places[i]` is the axis of `shape` that axis i becomes; by default, they are the last.
  Typed broadcast(const Typed& from, const Shape& shape, const std::vector<int>& places = {});

 private:
  Result<Typed> define(const TensorInput& input);
  Result<Typed> define(const ScalarInput& input);
  Result<Typed> define(const Literal& literal);
  Result<Typed> define(const Operation& operation);
  static Result<Typed> define(const Faulty& /*faulty*/) { return Typed{}; }
  ValueId current() const { return static_cast<ValueId>(values_.size()); }
  void work_out(Typed& scalar) const;
  Status check_size(const Typed& typed) const;
  Status traced(Status status) const;
  Status conflict(const Typed& a, size_t i, const Typed& b, size_t j);
  std::optional<Status> in_shards(Status conflict, const Dim& first, const Dim& second) const;
  void need(Status missing, bool may_follow);
  int64_t first_of_shard(const Typed& whole, size_t axis, const Dim& split);

  const Definition& definition_;
  const Call* call_;
  Program program_;
  std::vector<Typed> values_;
  std::vector<tensor::MeshAxis> splits_;
  struct Collective {
    ValueId value;
    Status missing;
    bool may_follow;  // Whether the caller may run it afterwards, on the value's `partial`.
  };
  std::vector<Collective> collectives_;
  Status unplaced_;
  // The values that gave the operation being added the sizes at fault, where its rule knows.
  std::vector<TensorId> blamed_;
  std::set<ValueId> relied_on_;
};

// For a `shape` field.
std::vector<std::string> printed(const Shape& shape);
Status check_permutation(const Sizes& order, size_t rank, std::string_view what, TensorId of);

}  // namespace errbridge::fusion
