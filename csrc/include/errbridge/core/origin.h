// Where a tensor came from, and how that is traced back to the user's names.
#pragma once

#include <errbridge/core/format.h>
#include <errbridge/core/table.h>

#include <optional>

EB_NAMESPACE_BEGIN

// What a program knows of one tensor. The first of `name`, `operation` and `step` that is set
// describes it.
struct TensorOrigin {
  std::string name{};       // "bias"            -> `bias`
  std::string step{};       // "cast to float32" -> `bias` (cast to float32)
  std::string operation{};  // "add"             -> the result of `add` on `x` and `bias`
  std::vector<TensorId> sources{};
  SourceSpan span{};
  std::string note{};  // Under the span; by default "declared here" or "computed here".
  std::vector<std::string> axis_names{};
};

namespace detail {

// A description shows this many steps or sources, and says how many it left out.
inline constexpr std::size_t kShownInDescription = 4;

// The steps of a derivation, met from the last to the first.
class Steps {
 public:
  EB_LAZY void add_earlier(const std::string& step) {
    if (step.empty() || ++count_ > kShownInDescription) return;
    text_ = text_.empty() ? step : step + ", " + text_;
  }

  EB_LAZY Value applied_to(Values sources) const {
    if (count_ == 0 && sources.size() == 1) return std::move(sources[0]);
    Value value(Value::Type::Derived, 0);
    if (count_ > kShownInDescription) {
      append_number(value.text, count_ - kShownInDescription);
      value.text += count_ == kShownInDescription + 1 ? " earlier step, " : " earlier steps, ";
    }
    value.text += text_;
    value.items = std::move(sources);
    return value;
  }

 private:
  std::string text_;
  std::size_t count_ = 0;
};

// Visits what `start` came from, each ID once and in order, so a cycle or a long chain costs no
// more than its size. `sources_of` gives nothing for an ID at which to stop; those are returned.
template <class Id, class SourcesOf>
std::vector<Id> roots(const std::vector<Id>& start, const SourcesOf& sources_of) {
  std::vector<Id> found;
  std::vector<Id> pending(start.rbegin(), start.rend());
  Table<Id, bool> seen;
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (std::exchange(seen[id], true)) continue;
    if (const std::optional<std::vector<Id>> sources = sources_of(id)) {
      pending.insert(pending.end(), sources->rbegin(), sources->rend());
    } else {
      found.push_back(id);
    }
  }
  return found;
}

template <class Id, class Describe>
Values describe_some(const std::vector<Id>& ids, const Describe& describe) {
  Values values;
  const std::size_t shown = ids.size() > kShownInDescription + 1 ? kShownInDescription : ids.size();
  for (std::size_t i = 0; i < shown; ++i) values.push_back(describe(ids[i]));
  if (shown < ids.size()) {
    values.push_back(to_value(joined(to_values(ids.size() - shown, " others"))));
  }
  return values;
}

// Describes tensors through `find`, which gives a `std::optional<TensorOrigin>` for an ID. An ID
// that it does not know stays in the description, for an outer table to name.
template <class Find>
class Tracer {
 public:
  explicit Tracer(Find find) : find_(std::move(find)) {}

  const std::optional<TensorOrigin>& origin(TensorId id) {
    const auto* known = origins_.find(id);
    return known != nullptr ? *known : origins_[id] = find_(id);
  }

  const Value& describe(TensorId id) {
    const Value* known = descriptions_.find(id);
    return known != nullptr ? *known : descriptions_[id] = derived(id);
  }

 private:
  using Sources = std::optional<std::vector<TensorId>>;

  static bool is_step(const std::optional<TensorOrigin>& from) {
    return from && from->name.empty() && from->operation.empty() && !from->sources.empty();
  }
  static bool is_result(const std::optional<TensorOrigin>& from) {
    return from && from->name.empty() && !from->operation.empty();
  }

  Value derived(TensorId id) {
    Steps steps;
    const std::vector<TensorId> bases = roots<TensorId>({id}, [&](TensorId at) -> Sources {
      const auto& from = origin(at);
      if (!is_step(from)) return std::nullopt;
      steps.add_earlier(from->step);
      return from->sources;
    });
    Values sources = describe_some(bases, [&](TensorId at) { return base(at); });
    if (sources.empty()) sources.emplace_back(Value::Type::Named, "");  // Nothing but a cycle.
    Value value = steps.applied_to(std::move(sources));
    if (is_step(origin(id))) add_label(value, *origin(id), "computed here");
    return value;
  }

  Value base(TensorId id) {
    const auto& from = origin(id);
    if (!is_result(from)) {
      Value value = name_of(id);
      if (from) add_label(value, *from, "declared here");
      return value;
    }
    Value value(Value::Type::Computed, from->operation);
    const std::vector<TensorId> inputs = roots(from->sources, [&](TensorId at) -> Sources {
      const auto& source = origin(at);
      if (is_result(source)) value.type = Value::Type::Traced;
      return is_result(source) || is_step(source) ? Sources(source->sources) : std::nullopt;
    });
    value.items = describe_some(inputs, [&](TensorId at) { return name_of(at); });
    add_label(value, *from, "computed here");
    return value;
  }

  Value name_of(TensorId id) {
    const auto& from = origin(id);
    return from && !from->name.empty() ? Value(Value::Type::Named, from->name) : to_value(id);
  }

  static void add_label(Value& value, const TensorOrigin& from, const char* note) {
    if (from.span.file.empty()) return;
    value.labels.push_back({from.span, from.note.empty() ? note : from.note, from.name});
  }

  Find find_;
  Table<TensorId, std::optional<TensorOrigin>> origins_;
  Table<TensorId, Value> descriptions_;
};

}  // namespace detail
EB_NAMESPACE_END
