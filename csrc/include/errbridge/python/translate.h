// Raises a thrown status. The translators of pybind11 and of nanobind share this.
#pragma once

#include <errbridge/capture.h>
#include <errbridge/python.h>

EB_PYTHON_BEGIN
namespace detail {

inline bool carries_status(std::exception_ptr thrown) noexcept {
  for (; thrown != nullptr; thrown = nested_in(thrown)) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Exception&) {
      return true;
    } catch (...) {  // NOLINT(bugprone-empty-catch): the next link may be one
    }
  }
  return false;
}

// Raises an `Exception`, or a nest of exceptions with one among them, and throws any other on.
template <class Hook = ForeignHook>
void translate(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::nested_exception&) {
    if (!carries_status(thrown)) throw;
    python::raise(status_of<Hook>(thrown, SourceLocation::current()));
  } catch (const Exception& exception) {
    python::raise(exception.status());
  }
}

enum class Binder : std::uint8_t { Pybind11 = 1, Nanobind = 2 };

// True for the first caller in this extension and interpreter.
inline bool needs_translator(Binder binder) noexcept {
  Runtime* runtime = Runtime::get();
  if (runtime == nullptr) PyErr_Clear();
  const auto bit = static_cast<unsigned>(binder);
  return runtime == nullptr || (runtime->translators.fetch_or(bit) & bit) == 0;
}

}  // namespace detail
EB_PYTHON_END
