// Statuses to and from `std::error_code` and errno.
#pragma once

#include <errbridge/errbridge.h>
#include <errbridge/errors/interop.h>

#include <system_error>

EB_NAMESPACE_BEGIN

template <>
struct StatusTraits<std::error_code> {
  static Status to_status(const std::error_code& code, SourceLocation where) {
    if (!code) return {};
    const char* category = code.category().name();
    return code == std::errc::not_enough_memory
               ? errors::system_out_of_memory(category, code.value(), code.message(), where)
               : errors::system_error(category, code.value(), code.message(), where);
  }
};

// 0 is success.
inline Status from_errno(int number, SourceLocation where = SourceLocation::current()) {
  return to_status(std::error_code(number, std::generic_category()), where);
}

// The number that the status came from, or else the nearest to its kind. The text is lost.
inline int to_errno(const Status& status) {
  if (status.ok()) return 0;
  const std::string category = status.field_text("category");
  if (status.code().rfind("errbridge.system_", 0) == 0 &&
      (category == "generic" || category == "system")) {
    return std::stoi(status.field_text("number"));
  }
  const Kind kind = status.kind();
  if (kind >= Kind::Validation && kind <= Kind::DevicePlacement) return EINVAL;
  if (kind == Kind::DeviceCapability || kind == Kind::Lowering) return ENOTSUP;
  if (kind == Kind::Scheduling) return ERANGE;
  if (kind == Kind::OutOfMemory) return ENOMEM;
  return kind == Kind::WorkerTimeout ? ETIMEDOUT : EIO;
}

inline std::error_code to_error_code(const Status& status) {
  return status.ok() ? std::error_code()
                     : std::error_code(to_errno(status), std::generic_category());
}

EB_NAMESPACE_END
