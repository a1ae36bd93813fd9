#include "sources.h"

#include <set>

namespace errbridge::bindings {
namespace {

using detail::Access;
using detail::Role;
using detail::Value;
using fusion::kNoValue;
using fusion::ValueId;

// The answer of `method(value)`, if it has one.
template <class T>
std::optional<T> answer_of(const py::object& method, ValueId value) {
  const python::detail::Ref answer =
      python::detail::call_python(method.ptr(), py::int_(value).ptr());
  if (!answer) {
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw py::error_already_set();
    PyErr_Clear();
    return std::nullopt;
  }
  return py::handle(answer.get()).cast<T>();
}

// Text as Python holds it, which may not be valid Unicode.
std::string utf8(const py::handle& text) {
  std::string out;
  if (!python::detail::read_str(text.ptr(), out)) throw py::error_already_set();
  return out;
}

std::vector<TensorId> tensors_in(const Status& error) {
  std::vector<TensorId> ids;
  detail::visit_values(*Access::record(error), [&](const Value& value) {
    if (value.type == Value::Type::Id) ids.emplace_back(value.number);
  });
  return ids;
}

// Says which errors were folded into `error`, by the tensor in which each differs from it.
Status with_repeats(const Status& error, const std::vector<TensorId>& own,
                    const std::vector<Status>& repeats) {
  constexpr size_t kMostListed = 12;
  Value list(Value::Type::List, 0);
  for (const Status& repeat : repeats) {
    const std::vector<TensorId> ids = tensors_in(repeat);
    const auto other = std::ranges::mismatch(ids, own).in1;
    if (other == ids.end() || list.items.size() == kMostListed) break;
    list.items.push_back(detail::to_value(*other));
  }
  const size_t left = repeats.size() - list.items.size();
  if (list.items.empty()) {
    return error.with_context("the same mistake is made ", left,
                              left == 1 ? " more time" : " more times");
  }
  if (left > 0) list.items.push_back(detail::to_value(std::to_string(left) + " more"));
  Status noted = error;
  Access::edit(noted).attach(
      new detail::TextNode(Role::Context, {detail::to_value("the same goes for "), list}));
  return noted;
}

}  // namespace

// Gives each tensor of one error its labels, and each input its name.
class Sources::Annotation {
 public:
  Annotation(Sources& sources, const fusion::Program& program, const Status& error)
      : sources_(sources), program_(program), error_(error) {}

  Status result() {
    return detail::transform(error_, [this](detail::Values& values, bool is_fields) {
      in_headline_ = is_fields;
      for (Value& value : values) visit(value);
    });
  }
  // Whether the result has tensors that a name table has yet to describe.
  bool left_ids() const { return left_ids_; }

 private:
  void visit(Value& value) {
    const bool is_axis = value.type == Value::Type::Axis;
    Value& tensor = is_axis ? value.items[0] : value;
    if (tensor.type != Value::Type::Id) {
      for (Value& item : value.items) visit(item);
      return;
    }
    const ValueId id = program_.value_of(TensorId(tensor.number));
    if (id == kNoValue) return;
    const bool is_input = id == tensor.number && program_.definition->is_input(id);
    const Naming& naming = sources_.naming(id);
    const std::string& name = is_input && has_namesake(naming) ? naming.full : naming.usual;
    add_labels(value, id, name);
    if (!is_input || name.empty()) {
      left_ids_ = true;
      return;
    }
    if (is_axis && value.text.empty())
      value.text = program_.definition->axis_name(id, value.number);
    tensor.type = Value::Type::Named;
    tensor.text = name;
  }

  // Whether the error also speaks of a later value of the variable that held an input.
  bool has_namesake(const Naming& input) {
    if (input.usual == input.full) return false;
    if (!marked_) {
      marked_.emplace();
      for (const TensorId tensor : tensors_in(error_)) {
        const ValueId id = program_.value_of(tensor);
        const std::string_view name =
            id != kNoValue ? std::string_view(sources_.naming(id).usual) : "";
        if (name.ends_with(')')) marked_->insert(name.substr(0, name.rfind(" (")));
      }
    }
    return marked_->contains(input.usual);
  }

  void add_labels(Value& value, ValueId id, const std::string& name) {
    if (!labelled_.insert(id).second) return;
    std::vector<SourceSpan> places = sources_.places(id);
    if (places.empty() || (name.empty() && is_on_failing_line(places[0]))) return;
    const std::string& position = sources_.naming(id).position;
    const bool is_new = shown_.emplace(places[0].line, places[0].column, places[0].file).second;
    if (is_new || (in_headline_ && !position.empty())) {
      const bool is_computed =
          std::holds_alternative<fusion::Operation>(program_.definition->values[id]);
      std::string note = is_computed ? "computed here" : "declared here";
      if (!position.empty()) note = "`" + name + "` is " + note + ", as `" + position + "`";
      value.labels.push_back({std::move(places[0]), std::move(note), name});
    }
    // Labels of one place are shown as one, unless they are for different tensors.
    for (size_t i = 1; i < places.size(); ++i) {
      value.labels.push_back(
          {std::move(places[i]),
           name.empty() ? "called from here" : "`" + name + "` comes from this call",
           value.labels.empty() ? name : ""});
    }
  }

  // A result with no name is in plain sight on the line of the operation that took it.
  bool is_on_failing_line(const SourceSpan& place) const {
    const std::vector<const detail::Node*> labels = Access::record(error_)->all(Role::Label);
    if (labels.empty()) return false;
    const SourceSpan& failing = static_cast<const detail::LabelNode*>(labels[0])->label.span;
    return failing.line == place.line && failing.file == place.file;
  }

  Sources& sources_;
  const fusion::Program& program_;
  const Status& error_;
  std::set<ValueId> labelled_;
  std::set<std::tuple<int, int, std::string>> shown_;
  std::optional<std::set<std::string_view>> marked_;  // The `x` of each `x (line 7)`.
  bool in_headline_ = false;
  bool left_ids_ = false;
};

const Sources::Naming& Sources::naming(ValueId value) {
  if (const auto known = namings_.find(value); known != namings_.end()) return known->second;
  static const Naming unknown{.group = kNoValue};
  const auto answer = answer_of<std::tuple<py::str, py::str, py::str, ValueId>>(ask_naming_, value);
  if (!answer) return unknown;
  const auto& [usual, full, position, group] = *answer;
  return namings_.try_emplace(value, Naming{utf8(usual), utf8(full), utf8(position), group})
      .first->second;
}

std::vector<SourceSpan> Sources::places(ValueId value) {
  if (const auto known = places_.find(value); known != places_.end()) return known->second;
  using Place = std::tuple<py::str, int, int, int, py::str>;
  const auto answer = answer_of<std::vector<Place>>(ask_places_, value);
  if (!answer) return {};
  std::vector<SourceSpan> spans;
  for (const auto& [file, line, column, end_column, text] : *answer) {
    spans.push_back({utf8(file), line, column, end_column, utf8(text)});
  }
  // A quoted line is the one that ran, for good. A file that is missing or changed may come back.
  const bool is_settled = std::ranges::all_of(spans, [](const SourceSpan& span) {
    return !span.text.empty() || span.file.starts_with('<');
  });
  if (is_settled) places_.try_emplace(value, spans);
  return spans;
}

// Text that is equal for two errors if they differ only in the turn of a loop.
std::string Sources::likeness(const fusion::Program& program, const Status& error) {
  const detail::Record& record = *Access::record(error);
  const Value* position = detail::find_field(*record.entry, record.values(), "position");
  std::string text(error.code());
  detail::visit_values(record.values(), [&](const Value& value) {
    const ValueId id =
        value.type == Value::Type::Id ? program.value_of(TensorId(value.number)) : kNoValue;
    const std::int64_t group = id != kNoValue ? naming(id).group : kNoValue;
    if (&value == position) return;
    text.append(1, '\0').append(value.text).append(1, '\0');
    text += std::to_string(group != kNoValue ? group : value.number);
  });
  for (const detail::Node* node : record.all(Role::Label)) {
    const SourceSpan& span = static_cast<const detail::LabelNode*>(node)->label.span;
    text += '\0' + span.file + ':' + std::to_string(span.line) + ':' + std::to_string(span.column);
  }
  return text;
}

std::vector<Status> Sources::resolve(const fusion::Program& program, std::vector<Status> errors) {
  std::unordered_map<std::string, size_t> firsts;
  std::vector<std::vector<Status>> repeats(errors.size());
  for (size_t i = 0; i < errors.size(); ++i) {
    if (Access::record(errors[i])->holds_foreign) continue;
    const auto [first, is_new] = firsts.try_emplace(likeness(program, errors[i]), i);
    if (!is_new) repeats[first->second].push_back(std::exchange(errors[i], {}));
  }
  // As the reasons of one error they keep their order, and each tensor is traced only once.
  Status all = error(Kind::Generic);
  for (size_t i = 0; i < errors.size(); ++i) {
    if (errors[i].ok()) continue;
    Status named = Annotation(*this, program, errors[i]).result();
    if (!repeats[i].empty()) named = with_repeats(named, tensors_in(errors[i]), repeats[i]);
    all = std::move(all).with_reason(std::move(named));
  }
  std::vector<Status> resolved = program.names().resolve(all).reasons();
  auto next = resolved.begin();
  for (Status& error : errors) {
    if (!error.ok()) error = std::move(*next++);
  }
  return errors;
}

Status Sources::resolve(const fusion::Program& program, const Status& status) {
  if (status.ok() || Access::record(status)->interrupt) return status;
  if (Access::record(status)->related == 0) {
    Annotation annotation(*this, program, status);
    Status named = annotation.result();
    return annotation.left_ids() ? program.names().resolve(named) : named;
  }
  std::vector<Status> errors = status.related();
  errors.insert(errors.begin(), detail::without_related(status));
  Status joined;
  for (Status& error : resolve(program, std::move(errors))) {
    joined = std::move(joined).with_related(std::move(error));
  }
  return joined;
}

}  // namespace errbridge::bindings
