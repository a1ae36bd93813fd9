// How a status grows. Part of status.h.
#pragma once

#include <errbridge/core/status.h>

EB_NAMESPACE_BEGIN

// The record of a failure, copied first if another status can see it.
inline detail::Record& Status::edit() {
  if (EB_UNLIKELY(record_->shared())) {
    detail::Record* copy = record_->bare_copy();
    copy->next = detail::retain(record_->next);
    copy->child = detail::retain(record_->child);
    detail::release(std::exchange(record_, copy));
  }
  return *record_;
}

inline Status& Status::add(detail::Role role, detail::Values&& parts) {
  if (!parts.empty()) edit().attach(new detail::TextNode(role, std::move(parts)));
  return *this;
}

inline Status& Status::add(detail::Role role, Status& error) {
  if (ok() || error.ok()) return *this;
  if (error.record_->interrupt && !record_->interrupt) return *this = std::move(error);
  detail::Record& record = edit();
  record.attach(new detail::Node(role));
  record.fatal = record.fatal || error.record_->fatal;
  record.holds_foreign = record.holds_foreign || error.record_->holds_foreign;
  record.has_cause = record.has_cause || role == detail::Role::Cause;
  if (role == detail::Role::Related) ++record.related;
  record.next->child = std::exchange(error.record_, nullptr);
  return *this;
}

EB_LAZY_DEFINITION
Status Status::with_related(Status other) && {
  if (ok()) return other;
  if (other.ok()) return std::move(*this);
  const auto rank = [](const Status& status) {
    return status.record_->interrupt ? 2 : static_cast<int>(status.kind() == Kind::Internal);
  };
  Status first = std::move(*this);
  if (rank(other) > rank(first)) std::swap(first, other);
  std::vector<Status> rest = other.related();
  if (!rest.empty()) other.edit().related = 0;
  first.add(detail::Role::Related, other);
  for (Status& error : rest) first.add(detail::Role::Related, error);
  return first;
}

namespace detail {

// Records that a failure passed through `where`.
EB_COLD inline void add_frame(Status& failure, SourceLocation where) {
  Record& record = Access::edit(failure);
  if (record.frame_count < Record::kInlineFrames) {
    record.frames[record.frame_count++] = where;
  } else {
    record.attach(new FrameNode(where));
  }
}

}  // namespace detail
EB_NAMESPACE_END
