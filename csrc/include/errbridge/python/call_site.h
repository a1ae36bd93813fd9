// The Python line that called into C++, for a front end whose tensors are made in C++.
#pragma once

#include <errbridge/core/origin.h>
#include <errbridge/python/object.h>

EB_PYTHON_BEGIN

// Holds an `errbridge.naming.CallSite`. Taking one is cheap: no source is read until it is asked.
// It never fails. What cannot be found out is left empty.
class CallSite {
 public:
  CallSite() noexcept = default;
  explicit CallSite(PyObject* borrowed) noexcept : site_(detail::Ref::borrow(borrowed)) {}

  // The innermost Python frame.
  static CallSite current() noexcept {
    const detail::Ref module(PyImport_ImportModule("errbridge.naming"));
    const detail::Ref site(module ? PyObject_CallMethod(module.get(), "call_site", "i", 0)
                                  : nullptr);
    if (!site) PyErr_Clear();
    return CallSite(site.get());
  }

  // The variable that took the call's result, or with `index`, one of several results.
  std::string name(int index = -1) const {
    std::string name;
    if (!site_) return name;
    const detail::Ref found(
        PyObject_CallMethod(site_.get(), "name", index < 0 ? nullptr : "i", index));
    if (!found || !detail::read_str(found.get(), name)) PyErr_Clear();
    return name;
  }

  SourceSpan span() const {
    SourceSpan span;
    const detail::Ref label(site_ ? PyObject_CallMethod(site_.get(), "label", nullptr) : nullptr);
    const auto text = [&](const char* name, std::string& out) {
      return detail::read_str(detail::Ref(PyObject_GetAttrString(label.get(), name)).get(), out);
    };
    const auto number = [&](const char* name, int& out) {
      const detail::Ref value(PyObject_GetAttrString(label.get(), name));
      return value && PyArg_Parse(value.get(), "i", &out) != 0;
    };
    if (label && text("file", span.file) && text("text", span.text) && number("line", span.line) &&
        number("column", span.column) && number("end_column", span.end_column)) {
      return span;
    }
    PyErr_Clear();
    return {};
  }

 private:
  detail::Ref site_;
};

EB_PYTHON_END
