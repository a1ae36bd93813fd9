#include "cpu/interpreter.h"

#include <cstring>
#include <map>
#include <memory>

#include "cpu/moves.h"

namespace errbridge::fusion::cpu {
namespace {

using Code = Instruction::Code;

constexpr int64_t kTile = 1024;
// A row up to this long stays whole, so nothing in it is computed twice.
constexpr int64_t kLongestRow = 32768;
// A longer row is reduced in parts, and this many partial results are combined at a time.
constexpr int64_t kPartials = 1024;
constexpr int64_t kWorkBetweenPolls = 1 << 18;

bool is_dense(const Access& walk) {
  return walk.buffer >= 0 && walk.shape.size() == 1 && walk.strides[0] == 1;
}

template <class T>
bool has_zero(const char* values, int64_t size) {
  const auto* first = reinterpret_cast<const T*>(values);
  return std::find(first, first + size, 0) != first + size;
}

}  // namespace

Interpreter::Interpreter(const Plan& plan, const Kernel& kernel)
    : plan_(&plan), kernel_(&kernel), slots_(kernel.instructions.size()) {
  tile_columns_ = kernel.reduces && kernel.columns <= kLongestRow ? kernel.columns
                                                                  : std::min(kernel.columns, kTile);
  tile_rows_ = std::clamp<int64_t>(kTile / kernel.columns, 1, kernel.rows);
  const std::vector<Node>& nodes = plan.program.nodes;
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Instruction& instruction = kernel.instructions[i];
    const Node& node = nodes[instruction.node];
    Slot& slot = slots_[i];
    slot.bytes = size_of(node.dtype);
    if (instruction.code == Code::Reduce) slot.reducer = reducer(node.combine, node.dtype);
    if (instruction.code == Code::Compute) {
      const DType from = nodes[node.operands.back()].dtype;
      slot.loop = node.op == Op::Cast ? cast_loop(node.dtype, from) : pointwise_loop(node.op, from);
      slot.divides = divides(node.op, category(from));
    }
    if (first_check_ < 0 && (slot.divides || instruction.code == Code::Gather))
      first_check_ = static_cast<int>(i);
    if (instruction.code == Code::Store && is_dense(instruction.walk) &&
        kernel.instructions[instruction.operands[0]].code == Code::Compute) {
      slots_[instruction.operands[0]].store = static_cast<int>(i);
    }
  }
  assign_memory();
}

// A value that is no longer needed passes its tile on. Those that outlive a tile keep theirs.
void Interpreter::assign_memory() {
  const std::vector<Instruction>& all = kernel_->instructions;
  const auto lasts = [&](size_t i) { return all[i].per_row || all[i].code == Code::Constant; };
  std::vector<size_t> last_use(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    for (const int operand : all[i].operands) last_use[operand] = i;
  }
  std::multimap<int64_t, int64_t> spare;  // From an element's size to a tile's offset.
  for (size_t i = 0; i < all.size(); ++i) {
    Slot& slot = slots_[i];
    const auto found = lasts(i) ? spare.end() : spare.find(slot.bytes);
    if (all[i].code != Code::Store && found != spare.end()) {
      slot.offset = spare.extract(found).mapped();
    } else if (all[i].code != Code::Store) {
      const bool in_parts = all[i].code == Code::Reduce && tile_columns_ < kernel_->columns;
      const int64_t size =
          in_parts ? kPartials + 1 : tile_rows_ * (all[i].per_row ? 1 : tile_columns_);
      slot.offset = scratch_bytes_;
      scratch_bytes_ += (size * slot.bytes + 63) / 64 * 64;
    }
    for (const int operand : all[i].operands) {
      if (lasts(operand) || last_use[operand] != i) continue;
      last_use[operand] = all.size();  // It may be this instruction's operand twice.
      spare.emplace(slots_[operand].bytes, slots_[operand].offset);
    }
  }
}

class Interpreter::Run {
 public:
  Run(const Interpreter& of, char* const* buffers, const Poll& poll)
      : of_(of),
        kernel_(*of.kernel_),
        buffers_(buffers),
        poll_(poll),
        memory_(new char[of.scratch_bytes_ + 64 + of.slots_.size() * sizeof(char*)]) {
    values_ = reinterpret_cast<const char**>(memory_.get());
    scratch_ = memory_.get() + of.slots_.size() * sizeof(char*);
    scratch_ += -reinterpret_cast<uintptr_t>(scratch_) % 64;
  }

  Result<Fault> all() {
    const auto count = static_cast<int>(kernel_.instructions.size());
    for (int i = 0; i < count; ++i) {
      if (kernel_.instructions[i].code == Code::Constant) fill(i);
    }
    const bool in_passes = kernel_.reduces && of_.tile_columns_ < kernel_.columns;
    for (row_ = 0; row_ < kernel_.rows && going(); row_ += rows_) {
      rows_ = std::min(of_.tile_rows_, kernel_.rows - row_);
      if (in_passes) {
        for (const Pass& pass : kernel_.passes) run_pass(pass);
        continue;
      }
      for (column_ = 0; column_ < kernel_.columns && going(); column_ += columns_) {
        start_tile();
        for (int i = 0; i < count && matters(i); ++i) step(i);
      }
    }
    EB_RETURN_IF_ERROR(stopped_);
    return fault_;
  }

 private:
  // After a fault the earlier instructions go on, since a fault of theirs would come first.
  bool matters(int i) const { return fault_.instruction < 0 || i < fault_.instruction; }
  bool going() const { return stopped_.ok() && matters(of_.first_check_); }
  char* tile(int i) const { return scratch_ + of_.slots_[i].offset; }

  void start_tile() {
    columns_ = std::min(of_.tile_columns_, kernel_.columns - column_);
    work_ += rows_ * columns_ * static_cast<int64_t>(kernel_.instructions.size());
    if (work_ < kWorkBetweenPolls) return;
    work_ = 0;
    stopped_ = poll_();
  }

  void fill(int i) {
    const Instruction& instruction = kernel_.instructions[i];
    const void* value = bytes_of(of_.plan_->program.nodes[instruction.node].constant);
    const int64_t size = of_.tile_rows_ * (instruction.per_row ? 1 : of_.tile_columns_);
    repeat(static_cast<const char*>(value), 1, size, of_.slots_[i].bytes, tile(i));
    values_[i] = tile(i);
  }

  // One row, too long to stay whole. A reduction's result is at 0, and its partial results follow.
  void run_pass(const Pass& pass) {
    for (const int i : pass.rows) {
      if (going() && matters(i)) step(i);
    }
    int64_t partials = 0;
    bool has_total = false;
    for (column_ = 0; column_ < kernel_.columns && going() && !pass.elements.empty();
         column_ += columns_) {
      start_tile();
      const bool folds = ++partials == kPartials || column_ + columns_ == kernel_.columns;
      for (const int i : pass.elements) {
        const Slot& slot = of_.slots_[i];
        if (!matters(i)) break;
        if (slot.reducer == nullptr) {
          step(i);
          continue;
        }
        slot.reducer(tile(i) + partials * slot.bytes, values_[kernel_.instructions[i].operands[0]],
                     1, columns_);
        if (!folds) continue;
        slot.reducer(tile(i) + (has_total ? slot.bytes : 0), tile(i) + slot.bytes, 1, partials);
        if (has_total) slot.reducer(tile(i), tile(i), 1, 2);
        values_[i] = tile(i);
      }
      has_total = has_total || folds;
      if (folds) partials = 0;
    }
  }

  Span span_of(int i) const {
    const int64_t bytes = of_.slots_[i].bytes;
    if (kernel_.instructions[i].per_row) return {row_, rows_, bytes};
    return {row_ * kernel_.columns + column_, rows_ * columns_, bytes};
  }

  char* dense_address(const Access& walk, Span span) const {
    return buffers_[walk.buffer] + (walk.offset + span.first) * span.bytes;
  }

  void step(int i) {
    const Instruction& instruction = kernel_.instructions[i];
    const Access& walk = instruction.walk;
    const Slot& slot = of_.slots_[i];
    const Span span = span_of(i);
    const auto operand = [&](size_t k) {
      return k < instruction.operands.size() ? values_[instruction.operands[k]] : nullptr;
    };
    char* out =
        slot.store < 0 ? tile(i) : dense_address(kernel_.instructions[slot.store].walk, span);
    switch (instruction.code) {
      case Code::Constant:
        break;
      case Code::Load:
        if (is_dense(walk)) {
          out = dense_address(walk, span);
        } else if (walk.buffer < 0) {
          offsets(walk, span, reinterpret_cast<int64_t*>(out));
        } else {
          read(walk, buffers_[walk.buffer], span, out);
        }
        break;
      case Code::Gather: {
        const auto* indices = reinterpret_cast<const int64_t*>(operand(0));
        const int64_t valid = gather(instruction, buffers_[walk.buffer], span, indices, out);
        if (valid < span.size) fault_ = {i, indices[valid]};
        break;
      }
      case Code::Compute:
        if (slot.divides &&
            (slot.bytes == 4 ? has_zero<int32_t> : has_zero<int64_t>)(operand(1), span.size)) {
          fault_ = {i, 0};
        }
        slot.loop(out, operand(0), operand(1), operand(2), span.size);
        break;
      case Code::Reduce:
        slot.reducer(out, operand(0), rows_, columns_);
        break;
      case Code::Spread:
        repeat(operand(0), rows_, columns_, slot.bytes, out);
        break;
      case Code::Store:
        if (of_.slots_[instruction.operands[0]].store != i)
          write(walk, buffers_[walk.buffer], span, operand(0));
        break;
    }
    values_[i] = out;
  }

  const Interpreter& of_;
  const Kernel& kernel_;
  char* const* buffers_;
  const Poll& poll_;
  std::unique_ptr<char[]> memory_;
  const char** values_;  // Where each instruction's values are, for this tile.
  char* scratch_;
  int64_t row_ = 0, rows_ = 0, column_ = 0, columns_ = 0, work_ = 0;
  Fault fault_;
  Status stopped_;
};

Result<Fault> Interpreter::run(char* const* buffers, const Poll& poll) const {
  return Run(*this, buffers, poll).all();
}

}  // namespace errbridge::fusion::cpu
