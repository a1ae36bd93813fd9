// How a status is read. Part of status.h.
#pragma once

#include <errbridge/core/status.h>
#include <errbridge/core/table.h>

EB_NAMESPACE_BEGIN
namespace detail {

inline const Values& values_of(const Node* text) noexcept {
  return static_cast<const TextNode*>(text)->values;
}

template <class Visit>
void visit_values(const Values& values, const Visit& visit) {
  for (const Value& value : values) {
    visit(value);
    visit_values(value.items, visit);
  }
}

// Every value that the error's own text mentions, in the order of the report.
template <class Visit>
void visit_values(const Record& record, const Visit& visit) {
  visit_values(record.values(), visit);
  for (const Node* context : record.all(Role::Context)) visit_values(values_of(context), visit);
  if (const Node* help = record.newest(Role::Help)) visit_values(values_of(help), visit);
}

}  // namespace detail

inline std::string Status::message() const {
  if (ok()) return {};
  const Entry& entry = *record_->entry;
  return entry.message != nullptr ? detail::expand(entry.message, entry, record_->values())
                                  : detail::joined(record_->values());
}

inline std::string Status::help() const {
  if (ok()) return {};
  const detail::Node* help = record_->newest(detail::Role::Help);
  return help != nullptr ? detail::joined(detail::values_of(help))
                         : detail::expand(record_->entry->help, *record_->entry, record_->values());
}

inline std::string Status::field_text(std::string_view name) const {
  std::string text;
  if (ok()) return text;
  const detail::Value* field = detail::find_field(*record_->entry, record_->values(), name);
  if (field != nullptr) detail::append(text, *field);
  return text;
}

EB_LAZY_DEFINITION
std::vector<std::string> Status::context() const {
  if (ok()) return {};
  const std::vector<const detail::Node*> nodes = record_->all(detail::Role::Context);
  std::vector<std::string> lines(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    lines[i] = detail::joined(detail::values_of(nodes[i]));
  }
  return lines;
}

EB_LAZY_DEFINITION
std::vector<std::string> Status::tensors() const {
  std::vector<std::string> names;
  if (ok()) return names;
  detail::Table<std::string_view, bool> seen;
  detail::visit_values(*record_, [&](const detail::Value& value) {
    const bool is_name = value.type == detail::Value::Type::Named && !value.text.empty() &&
                         value.text.find('`') == std::string::npos;
    if (is_name && !std::exchange(seen[value.text], true)) names.push_back(value.text);
  });
  return names;
}

EB_LAZY_DEFINITION
std::vector<SourceLocation> Status::native_frames() const {
  if (ok()) return {};
  const std::vector<const detail::Node*> later = record_->all(detail::Role::Frame);
  const std::size_t first = record_->frame_count;
  std::vector<SourceLocation> frames(first + later.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    frames[i] = i < first ? record_->frames[i]
                          : static_cast<const detail::FrameNode*>(later[i - first])->where;
  }
  return frames;
}

inline Status Status::cause() const noexcept {
  if (ok() || !record_->has_cause) return {};
  return detail::Access::adopt(detail::retain(record_->newest(detail::Role::Cause)->child));
}

EB_LAZY_DEFINITION
std::vector<Status> Status::attached(detail::Role role) const {
  if (ok()) return {};
  const std::vector<const detail::Node*> nodes = record_->all(role);
  std::vector<Status> errors(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    errors[i] = detail::Access::adopt(detail::retain(nodes[i]->child));
  }
  return errors;
}

EB_LAZY_DEFINITION
std::string Status::to_string() const {
  if (ok()) return "ok";
  std::string out = std::string(code()).append(": ").append(message());
  for (const std::string& line : context()) out.append("\nnote: ").append(line);
  for (Status link = cause(); !link.ok(); link = link.cause()) {
    out.append("\ncaused by: ").append(link.message());
  }
  for (const Status& reason : reasons()) out.append("\nreason: ").append(reason.message());
  if (const std::string fix = help(); !fix.empty()) out.append("\nhelp: ").append(fix);
  for (const Status& other : related()) out.append("\nalso: ").append(other.message());
  return out;
}

EB_NAMESPACE_END
