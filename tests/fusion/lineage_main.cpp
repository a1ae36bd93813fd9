// Descriptions of derived tensors, when one status has many.
#include <errbridge/errbridge.h>

#include <algorithm>

#include "../support/check.h"

namespace eb = errbridge;
using eb::TensorId;

constexpr int kSteps = 10000;  // Tracing each from the start would take long.

// The message of an error about each of `subject(1)` to `subject(kSteps)`, resolved together.
template <class Subject>
static std::vector<std::string> at_each_step(const eb::NameTable& names, const Subject& subject) {
  eb::ErrorList found;
  for (int i = 1; i <= kSteps; ++i) found.add(eb::error(eb::Kind::Shape, subject(i)));
  const eb::Status all = names.resolve(found.status());
  std::vector<std::string> messages{all.message()};
  for (const eb::Status& error : all.related()) messages.push_back(error.message());
  return messages;
}

CASE(every_step_of_a_chain_is_described_in_full) {
  eb::NameTable names;
  names.add(TensorId{0}, "x");
  for (int i = 1; i <= kSteps; ++i) {
    names.derive(TensorId{i}, std::to_string(i % 10), {TensorId{i - 1}});
    names.derive_axis({TensorId{i}, 0}, "split", {{TensorId{i - 1}, 0}});
  }
  const auto rising = at_each_step(names, [](int i) { return TensorId{i}; });
  CHECK_EQ(rising[1], "`x` (1, 2)");
  CHECK_EQ(rising.back(), "`x` (9996 earlier steps, 7, 8, 9, 0)");
  const auto falling = at_each_step(names, [](int i) { return TensorId{kSteps + 1 - i}; });
  CHECK(std::equal(rising.begin(), rising.end(), falling.rbegin()));
  CHECK_EQ(at_each_step(names, [](int i) { return eb::AxisId{TensorId{i}, 0}; }).back(),
           "axis 0 of `x` (9996 earlier steps, split, split, split, split)");
}

CASE(errors_that_are_resolved_one_at_a_time_share_their_tracing) {
  eb::NameTable names;
  const auto named = [](const eb::NameTable& table, auto id) {
    return table.resolve(eb::error(eb::Kind::Shape, id)).message();
  };
  names.add(TensorId{0}, "x");
  std::string tensor, axis;
  for (int i = 1; i <= kSteps; ++i) {
    names.derive(TensorId{i}, "s", {TensorId{i - 1}});
    names.derive_axis({TensorId{i}, 0}, "split", {{TensorId{i - 1}, 0}});
    tensor = named(names, TensorId{i});
    axis = named(names, eb::AxisId{TensorId{i}, 0});
  }
  CHECK_EQ(tensor, "`x` (9996 earlier steps, s, s, s, s)");
  CHECK_EQ(axis, "axis 0 of `x` (9996 earlier steps, split, split, split, split)");

  // What was traced is forgotten when an ID changes, and does not go with a copy or a move.
  eb::NameTable copy = names;
  names.add(TensorId{kSteps - 1}, "y");
  CHECK_EQ(named(names, TensorId{kSteps}), "`y` (s)");
  CHECK_EQ(named(copy, eb::AxisId{TensorId{2}, 0}), "axis 0 of `x` (split, split)");
  copy.derive_axis({TensorId{1}, 0}, "merge", {{TensorId{0}, 1}});
  CHECK_EQ(named(copy, eb::AxisId{TensorId{2}, 0}), "axis 1 of `x` (merge, split)");
  names = std::move(copy);
  CHECK_EQ(named(names, TensorId{kSteps}), tensor);
}

CASE(a_chain_that_branches_says_less_past_the_limit) {
  eb::NameTable names;
  names.add(TensorId{0}, "x");
  names.add(TensorId{-2}, "w");
  for (int i = 1; i <= kSteps; ++i) {
    names.add(TensorId{i}, eb::TensorOrigin{{}, {}, "add", {TensorId{i - 1}, TensorId{-2}}});
  }
  const auto messages = at_each_step(names, [](int i) { return TensorId{i}; });
  CHECK_EQ(messages[0], "the result of `add` on `x` and `w`");
  CHECK_EQ(messages[20], "the result of `add` (computed from `x` and `w`)");
  CHECK_EQ(messages[kSteps / 2], "the result of `add` (computed from `x`, `w` and perhaps others)");
}

CASE(a_cycle_is_traced_once) {
  eb::NameTable names;
  for (int i = 1; i <= kSteps; ++i) names.derive(TensorId{i}, "s", {TensorId{i % kSteps + 1}});
  const auto messages = at_each_step(names, [](int i) { return TensorId{i}; });
  CHECK_EQ(messages[0], "an unnamed tensor (9996 earlier steps, s, s, s, s)");
  CHECK(messages.back().find("an unnamed tensor") == 0);
}
