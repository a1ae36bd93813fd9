// `Status`, and `error`, which makes one from free text.
#pragma once

#include <errbridge/core/format.h>
#include <errbridge/core/record.h>

EB_NAMESPACE_BEGIN

namespace detail {
struct Access;
}

// Success, or an error with its whole story. It is one pointer wide, owns all that it was given,
// and builds no text until asked. Copies are cheap and independent, and may go to other threads.
class EB_MUST_USE Status {
 public:
  constexpr Status() noexcept = default;
  Status(const Status& other) noexcept : record_(detail::retain(other.record_)) {}
  Status(Status&& other) noexcept : record_(std::exchange(other.record_, nullptr)) {}
  Status& operator=(Status other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~Status() {
    if (EB_UNLIKELY(record_ != nullptr)) detail::release(record_);
  }

  [[nodiscard]] bool ok() const noexcept { return record_ == nullptr; }
  Kind kind() const noexcept { return ok() ? Kind::Ok : record_->entry->kind; }
  std::string_view code() const noexcept { return ok() ? "" : record_->entry->code; }
  // Whether the process has to be restarted.
  bool fatal() const noexcept { return !ok() && record_->fatal; }

  // On success, each of these is empty.
  std::string message() const;
  std::string help() const;
  std::string field_text(std::string_view name) const;  // As the message would print it.
  EB_LAZY std::vector<std::string> context() const;     // Innermost first.
  EB_LAZY std::vector<std::string> tensors() const;
  EB_LAZY std::vector<SourceLocation> native_frames() const;  // The origin first.
  Status cause() const noexcept;
  EB_LAZY std::vector<Status> reasons() const { return attached(detail::Role::Reason); }
  EB_LAZY std::vector<Status> related() const { return attached(detail::Role::Related); }
  // A plain report, for logs and for programs with no Python.
  EB_LAZY std::string to_string() const;

  // Each `with_` function returns a new status, and leaves a success as it is. `parts` are as for
  // `error`. An interrupt such as Ctrl-C replaces any error to which it is attached.

  // Adds what this layer was doing: "while blurring 4 tiles".
  template <class... Parts>
  Status with_context(const Parts&... parts) && {
    return ok() ? Status() : std::move(add(detail::Role::Context, detail::to_values(parts...)));
  }
  // Replaces the fix.
  template <class... Parts>
  Status with_help(const Parts&... parts) && {
    return ok() ? Status() : std::move(add(detail::Role::Help, detail::to_values(parts...)));
  }
  // Replaces the error that led to this one.
  Status with_cause(Status cause) && { return std::move(add(detail::Role::Cause, cause)); }
  // Adds why one alternative was rejected.
  Status with_reason(Status reason) && { return std::move(add(detail::Role::Reason, reason)); }
  // Joins two independent errors into one flat list. The first stays first unless the other is an
  // `InternalError`. Joining an error to a success gives that error.
  EB_LAZY Status with_related(Status other) &&;
  // Points at a place in the user's source.
  Status with_label(SourceSpan span, std::string note = {}) && {
    if (!ok() && !span.file.empty()) {
      edit().attach(new detail::LabelNode({std::move(span), std::move(note), {}}));
    }
    return std::move(*this);
  }
  Status as_fatal() && {
    if (!ok()) edit().fatal = true;
    return std::move(*this);
  }

  template <class... Parts>
  Status with_context(const Parts&... parts) const& {
    return Status(*this).with_context(parts...);
  }
  template <class... Parts>
  Status with_help(const Parts&... parts) const& {
    return Status(*this).with_help(parts...);
  }
  Status with_cause(Status cause) const& { return Status(*this).with_cause(std::move(cause)); }
  Status with_reason(Status reason) const& { return Status(*this).with_reason(std::move(reason)); }
  EB_LAZY Status with_related(Status other) const& {
    return Status(*this).with_related(std::move(other));
  }
  Status with_label(SourceSpan span, std::string note = {}) const& {
    return Status(*this).with_label(std::move(span), std::move(note));
  }
  Status as_fatal() const& { return Status(*this).as_fatal(); }

 private:
  friend struct detail::Access;

  detail::Record& edit();
  Status& add(detail::Role role, detail::Values&& parts);
  Status& add(detail::Role role, Status& error);
  EB_LAZY std::vector<Status> attached(detail::Role role) const;

  detail::Record* record_ = nullptr;
};

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             const Status& status) {
  return stream << status.to_string();
}

namespace detail {

// How the other headers reach a status's record.
struct Access {
  static const Record* record(const Status& status) noexcept { return status.record_; }
  static Record& edit(Status& failure) { return failure.edit(); }
  static Status adopt(Node* record) noexcept {
    Status status;
    status.record_ = static_cast<Record*>(record);
    return status;
  }
};

EB_NOINLINE inline Status make_status(const Entry& entry, SourceLocation where, Values&& values) {
  auto* record = new Record(entry);
  Status status = Access::adopt(record);
  record->frames[record->frame_count++] = where;
  record->child = new TextNode(Role::Headline, std::move(values));
  return status;
}

// Lets `error` take both any number of parts and the place of its call.
struct KindAt {
  Kind kind;
  SourceLocation where;
  constexpr KindAt(Kind of, SourceLocation at = SourceLocation::current()) noexcept
      : kind(of), where(at) {}
};

}  // namespace detail

// An error in free text, for a fault with no catalog entry. `parts` are text, numbers, `TensorId`s,
// `AxisId`s and anything streamable. `error({kind, where}, ...)` gives it another origin.
template <class... Parts>
Status error(detail::KindAt kind, const Parts&... parts) {
  return detail::make_status(detail::entry_of(kind.kind), kind.where, detail::to_values(parts...));
}

EB_NAMESPACE_END

#include <errbridge/core/status_edit.h>  // IWYU pragma: export
#include <errbridge/core/status_read.h>  // IWYU pragma: export
