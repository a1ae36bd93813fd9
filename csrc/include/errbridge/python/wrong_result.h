// The error for a callback whose result does not convert.
#pragma once

#include <errbridge/python/callback.h>
#include <errbridge/python/mismatch.h>

EB_PYTHON_BEGIN
namespace detail::arguments {

template <class Library>
EB_COLD Status explain_result(const Conversion& type, PyObject* result, SourceLocation where) {
  Inspector<Library> inspector;
  inspector.forgive();
  const Mismatch found = inspector.inspect(type, result, {true, true});
  const Ref name = inspector.own(PyType_GetName(Py_TYPE(result)));
  std::string text = "the callback returned a `";
  text.append(clipped(inspector.text(name.get()), kShownName));
  if (!found.certain()) {
    text.append("`, which could not be read as ").append(spelling(type));
  } else {
    const Conversion& expected = *found.expected;
    text.append("`: `").append(inspector.path(found, "result"));
    if (found.fault == Fault::Length) {
      text.append("` has length ").append(std::to_string(found.length));
      text.append(", expected ").append(std::to_string(expected.length));
    } else {
      text.append("` is ").append(inspector.preview(found.value.get()));
    }
    if (found.fault == Fault::Range) {
      text.append(", expected an int from ").append(std::to_string(expected.low));
      text.append(" to ").append(std::to_string(expected.high));
    } else if (found.fault == Fault::Encoding) {
      text.append(", which cannot be encoded as UTF-8");
    } else if (found.fault == Fault::Type) {
      text.append(" of type ").append(inspector.type_name(found.value.get()));
      text.append(", expected ").append(spelling(expected));
    }
  }
  if (inspector.interrupt) return from_exception(inspector.interrupt.get(), where);
  // Callers match on this class and its code, so the error has no entry of its own.
  return error({Kind::Validation, where}, text);
}

// A caller that takes any result, or none, does not pay to compile the explanation.
template <class Library, class T>
Status wrong_result(PyObject* result, SourceLocation where) {
  if constexpr (std::is_void_v<T> || std::is_same_v<T, typename Library::Object>) {
    return error({Kind::Internal, where}, "a callback's result was refused, though any would do");
  } else {
    return explain_result<Library>(Described<Library, Bare<T>>::kValue, result, where);
  }
}

}  // namespace detail::arguments
EB_PYTHON_END
