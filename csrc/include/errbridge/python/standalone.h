// The exception of a status where the errbridge package is not installed.
#pragma once

#include <errbridge/python/convert.h>
#include <errbridge/python/counterpart.h>
#include <errbridge/python/foreign.h>

EB_PYTHON_BEGIN
namespace detail {

// Asks the catalog's generated module. Null with no error set means that it cannot help.
inline Ref from_catalog(const Entry& entry, const Ref& code, const Ref& message,
                        const Ref& fields) noexcept {
  if (std::string_view(entry.python_module).substr(0, 10) == "errbridge.") return Ref();
  const Ref module = import_module(entry.python_module);
  const Ref make(module ? PyObject_GetAttrString(module.get(), "_standalone") : nullptr);
  const Ref name = make ? to_str(entry.class_name) : Ref();
  Ref made =
      name ? call_python(make.get(), name.get(), code.get(), message.get(), fields.get()) : Ref();
  // A module that is there and refuses to load has a broken base, which its author has to hear of.
  const bool is_broken = !module && PyErr_Occurred() == PyExc_ImportError;
  if (!made && !is_broken && PyErr_ExceptionMatches(PyExc_MemoryError) == 0) dismiss_error();
  return made;
}

// Gives an exception that has only the status's message the rest of its plain report, as a note.
inline Ref with_details(Ref exception, const Status& failure) {
  const std::string report = failure.to_string();
  const std::size_t headline = failure.code().size() + 2 + failure.message().size();
  if (!exception || report.size() <= headline) return exception;
  const Ref note = to_str(std::string_view(report).substr(headline + 1));
  const Ref notes(note ? Py_BuildValue("[O]", note.get()) : nullptr);  // 3.10 has no `add_note`.
  if (!notes || PyObject_SetAttrString(exception.get(), "__notes__", notes.get()) != 0)
    return Ref();
  return exception;
}

// One error, without its cause. It has its message, `code` and `fields`, and the class that is
// nearest to be had. A `RuntimeError` stands in for errbridge's own, and has the plain report.
inline Ref standalone_link(const Status& failure) {
  if (PyObject* foreign = foreign_of(failure)) return Ref::borrow(foreign);
  const Record& record = *Access::record(failure);
  const Entry& entry = *record.entry;
  const Ref code = to_str(entry.code);
  const Ref message = code ? to_str(failure.message()) : Ref();
  const Ref fields = message ? fields_of(record) : Ref();
  if (!fields) return Ref();

  Ref made;
  const std::string_view home = entry.python_module;
  if (home == "builtins") {
    made =
        with_details(call_python(standard_class(entry.class_name).get(), message.get()), failure);
  } else if (home != "errbridge" && (made = from_catalog(entry, code, message, fields))) {
    return with_details(std::move(made), failure);
  } else if (PyErr_Occurred() != nullptr) {
    return Ref();
  } else if (const Counterpart* counterpart = counterpart_of(failure)) {
    made = with_details(translation_of(*counterpart, failure).exception, failure);
  } else if (const Ref text = to_str(failure.to_string())) {
    made = call_python(entry.kind == Kind::OutOfMemory ? PyExc_MemoryError : PyExc_RuntimeError,
                       text.get());
  }
  const bool whole = made && PyObject_SetAttrString(made.get(), "code", code.get()) == 0 &&
                     PyObject_SetAttrString(made.get(), "fields", fields.get()) == 0;
  return whole ? std::move(made) : Ref();
}

EB_COLD inline Ref standalone(const Status& failure) noexcept {
  return Ref(guarded([&] {
    constexpr int kLongestChain = 64;
    Ref top = standalone_link(failure);
    PyObject* outer = top.get();
    Status link = failure;
    for (int i = 0; top && i < kLongestChain && foreign_of(link) == nullptr; ++i) {
      if ((link = link.cause()).ok()) break;
      Ref cause = standalone_link(link);
      if (!cause) return cause;
      PyException_SetCause(std::exchange(outer, cause.get()), Py_NewRef(cause.get()));
    }
    return top;
  }));
}

}  // namespace detail
EB_PYTHON_END
