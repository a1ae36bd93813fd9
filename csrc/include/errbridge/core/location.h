// Places in the C++ source and in the user's.
#pragma once

#include <errbridge/core/config.h>

#include <string>

EB_NAMESPACE_BEGIN

// A place in C++. As a default argument, `current()` is the place of the call.
struct SourceLocation {
  const char* file;
  const char* function;
  int line;

  static constexpr SourceLocation current(const char* file = __builtin_FILE(),
                                          const char* function = __builtin_FUNCTION(),
                                          int line = __builtin_LINE()) noexcept {
    return {file, function, line};
  }
};

// A place in the user's program. Lines and columns count from 1, columns in characters, and
// `end_column` is one past the last. 0 means unknown, and an empty `file` means no place at all.
struct SourceSpan {
  std::string file{};
  int line = 0;
  int column = 0;
  int end_column = 0;
  std::string text{};  // The whole line, so that the report needs no file.
};

namespace detail {

struct Label {
  SourceSpan span;
  std::string note;
  std::string tensor;
};

}  // namespace detail
EB_NAMESPACE_END
