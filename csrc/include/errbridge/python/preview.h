// Short text for any Python value. It never runs the value's `__repr__`, which may raise, take
// long, or print a great deal.
#pragma once

#include <errbridge/python/object.h>

EB_PYTHON_BEGIN
namespace detail::arguments {

// How much of each an error shows.
inline constexpr Py_ssize_t kShownCharacters = 32;
inline constexpr long kShownBits = 128;
inline constexpr std::size_t kShownName = 100;
inline constexpr std::size_t kShownSignature = 300;

EB_LAZY EB_COLD std::string clipped(std::string text, std::size_t limit) {
  if (text.size() <= limit) return text;
  const auto continues_a_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (limit > 0 && continues_a_character(text[limit])) --limit;
  text.resize(limit);
  return text.append("...");
}

// Looks at values on behalf of an error that is being written. Where that fails, the error says
// less. An interrupt such as Ctrl-C is kept, and replaces the error.
template <class = void>
class Previewer {
 public:
  Ref interrupt;

  // Clears Python's error, if one is pending.
  EB_COLD void forgive() {
    Ref error = take_error();
    const bool stops = error && PyErr_GivenExceptionMatches(error.get(), PyExc_Exception) == 0;
    if (stops && !interrupt) interrupt = std::move(error);
  }

  // Takes the result of a call to CPython.
  EB_COLD Ref own(PyObject* result) {
    if (result == nullptr) forgive();
    return Ref(result);
  }

  EB_COLD Ref attribute(PyObject* object, const char* name) {
    return object != nullptr ? own(PyObject_GetAttrString(object, name)) : Ref();
  }

  // The text of a `str`. It is empty for anything else.
  EB_COLD std::string text(PyObject* str) {
    std::string out;
    if (!read_str(str, out)) forgive();
    return out;
  }

  EB_COLD std::string class_name(PyObject* type) {
    std::string module = text(attribute(type, "__module__").get());
    module = module.empty() || module == "builtins" ? "" : module.append(".");
    return clipped(module.append(text(attribute(type, "__qualname__").get())), kShownName);
  }

  std::string type_name(PyObject* value) {
    return class_name(reinterpret_cast<PyObject*>(Py_TYPE(value)));
  }

  // A literal that equals the value, or nothing if there is no short one.
  EB_COLD std::string literal(PyObject* value) {
    if (value == Py_None || PyBool_Check(value)) return printed(Py_NewRef(value));
    if (PyFloat_Check(value)) return printed(PyFloat_FromDouble(PyFloat_AsDouble(value)));
    if (PyLong_Check(value) && bits(value) <= kShownBits) return printed(PyNumber_Index(value));
    return characters(value) <= kShownCharacters ? start_of(value) : "";
  }

  EB_COLD std::string preview(PyObject* value) {
    std::string shown = literal(value);
    if (!shown.empty()) return shown;
    if (PyLong_Check(value)) return "<" + std::to_string(bits(value)) + " bits>";
    if (characters(value) > 0) return start_of(value).append("...");
    if (PyList_CheckExact(value)) return "[" + first_items(value) + "]";
    if (PyDict_CheckExact(value)) return "{" + first_items(value) + "}";
    if (PyTuple_CheckExact(value)) {
      return "(" + first_items(value) + (PyTuple_Size(value) == 1 ? ",)" : ")");
    }
    if (PyType_Check(value)) return "<class " + class_name(value) + ">";
    return "<" + clipped(array_or_object(value), kShownName) + ">";
  }

 private:
  // The items of a built-in container, for as long as they are literals and there is room.
  EB_COLD std::string first_items(PyObject* container) {
    std::string shown;
    const Ref iterator = own(PyObject_GetIter(container));
    while (const Ref item = iterator ? own(PyIter_Next(iterator.get())) : Ref()) {
      std::string next = literal(item.get());
      if (!next.empty() && PyDict_CheckExact(container)) {
        const Ref mapped = own(PyObject_GetItem(container, item.get()));
        const std::string spelt = mapped ? literal(mapped.get()) : "";
        next.append(": ").append(spelt.empty() ? "..." : spelt);
      }
      if (!shown.empty()) shown.append(", ");
      const bool fits = static_cast<Py_ssize_t>(shown.size() + next.size()) <= kShownCharacters;
      if (next.empty() || !fits) return shown.append("...");
      shown.append(next);
    }
    return shown;
  }

  // An array is described by all that a caster may refuse it for.
  EB_COLD std::string array_or_object(PyObject* value) {
    const bool is_array = !!attribute(reinterpret_cast<PyObject*>(Py_TYPE(value)), "__dlpack__");
    const Ref dtype = is_array ? attribute(value, "dtype") : Ref();
    const Ref shape = dtype ? attribute(value, "shape") : Ref();
    if (!shape || !PyTuple_Check(shape.get())) return "object";
    const Ref flags = attribute(value, "flags");
    const auto lacks = [&](const char* flag) {
      return attribute(flags.get(), flag).get() == Py_False;
    };
    std::string shown = lacks("writeable") ? "read-only " : "";
    if (lacks("c_contiguous")) shown.append(lacks("f_contiguous") ? "strided " : "Fortran-order ");
    shown.append(text(own(PyObject_Str(dtype.get())).get())).append(" array of shape ");
    shown.append(printed(PyTuple_GetSlice(shape.get(), 0, kShownCharacters)));
    const Ref device = attribute(value, "device");
    const std::string place = device ? text(own(PyObject_Str(device.get())).get()) : "cpu";
    return place == "cpu" ? shown : shown.append(" on ").append(place);
  }

  // The `repr` of a built-in value, which this takes.
  EB_COLD std::string printed(PyObject* plain) {
    const Ref owned = own(plain);
    return owned ? text(own(PyObject_Repr(plain)).get()) : "";
  }

  EB_COLD long bits(PyObject* integer) {
    auto* base = reinterpret_cast<PyObject*>(&PyLong_Type);
    const Ref count = own(PyObject_CallMethod(base, "bit_length", "O", integer));
    return count ? PyLong_AsLong(count.get()) : 0;
  }

  static Py_ssize_t characters(PyObject* value) {
    if (PyUnicode_Check(value)) return PyUnicode_GetLength(value);
    return PyBytes_Check(value) ? PyBytes_Size(value) : 0;
  }

  EB_COLD std::string start_of(PyObject* value) {
    const Py_ssize_t all = characters(value);
    const Py_ssize_t shown = all < kShownCharacters ? all : kShownCharacters;
    if (PyUnicode_Check(value)) return printed(PyUnicode_Substring(value, 0, shown));
    if (!PyBytes_Check(value)) return "";
    return printed(PyBytes_FromStringAndSize(PyBytes_AsString(value), shown));
  }
};

}  // namespace detail::arguments
EB_PYTHON_END
