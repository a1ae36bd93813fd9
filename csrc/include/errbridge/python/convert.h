// The parts of a status as Python values.
#pragma once

#include <errbridge/core/status.h>
#include <errbridge/python/object.h>

EB_PYTHON_BEGIN
namespace detail {

template <class Range, class Convert>
Ref to_list(const Range& items, const Convert& convert) {
  Ref list(PyList_New(0));
  if (!list) return list;
  for (const auto& item : items) {
    const Ref converted = convert(item);
    if (!converted || PyList_Append(list.get(), converted.get()) != 0) return Ref();
  }
  return list;
}

// False, with the error set, if `value` is null or there is no memory.
inline bool put(const Ref& dict, const char* key, const Ref& value) noexcept {
  return value && PyDict_SetItemString(dict.get(), key, value.get()) == 0;
}

inline Ref printed(const Value& value) {
  std::string text;
  append(text, value);
  return to_str(text);
}

// A field as a JSON value. A tensor is the user's name for it, or else its description.
inline Ref to_json(const Value& value) {
  using Type = Value::Type;
  switch (value.type) {
    case Type::Bool:
      return Ref(PyBool_FromLong(static_cast<long>(value.number)));
    case Type::Int:
      return Ref(PyLong_FromLongLong(value.number));
    case Type::Unsigned:
      return Ref(PyLong_FromUnsignedLongLong(static_cast<std::uint64_t>(value.number)));
    case Type::Bytes:
      return to_json(value.items[0]);
    case Type::Float:
    case Type::Double: {
      // Through text, so that the float 0.1 stays 0.1. JSON has no infinity, so that stays text.
      Ref text = printed(value);
      const bool finite = value.real - value.real == 0;
      return text && finite ? Ref(PyFloat_FromString(text.get())) : std::move(text);
    }
    case Type::Shape:
    case Type::List:
      return to_list(value.items, to_json);
    case Type::Named:
      return value.text.empty() ? printed(value) : to_str(value.text);
    case Type::Derived:
      return value.items.size() == 1 || value.items[0].type == Type::Axis ? to_json(value.items[0])
                                                                          : printed(value);
    case Type::Axis: {
      Ref axis(PyDict_New());
      const bool made =
          axis && put(axis, "tensor", to_json(value.items[0])) &&
          put(axis, "index", Ref(PyLong_FromLongLong(value.number))) &&
          put(axis, "name", value.text.empty() ? Ref::borrow(Py_None) : to_str(value.text));
      return made ? std::move(axis) : Ref();
    }
    default:
      return printed(value);
  }
}

inline Ref fields_of(const Record& record) {
  Ref fields(PyDict_New());
  std::string_view names = record.entry->field_names;
  for (const Value& value : record.values()) {
    if (!fields || names.empty()) break;
    const std::string name(next_field_name(names));
    if (value.type == Value::Type::Absent) continue;
    if (!put(fields, name.c_str(), to_json(value))) return Ref();
  }
  return fields;
}

inline Ref label_tuple(const Label* label) {
  const SourceSpan& span = label->span;
  Ref texts[4];
  const std::string* sources[] = {&span.file, &span.text, &label->note, &label->tensor};
  for (int i = 0; i < 4; ++i) {
    texts[i] = to_str(*sources[i]);
    if (!texts[i]) return Ref();
  }
  return Ref(Py_BuildValue("OiiiOOO", texts[0].get(), span.line, span.column, span.end_column,
                           texts[1].get(), texts[2].get(), texts[3].get()));
}

// Those that were attached come first: they mark the fault, and the tensors' own add to that.
inline Ref labels_of(const Record& record) {
  std::vector<const Label*> labels;
  for (const Node* node : record.all(Role::Label)) {
    labels.push_back(&static_cast<const LabelNode*>(node)->label);
  }
  visit_values(record, [&](const Value& value) {
    for (const Label& label : value.labels) labels.push_back(&label);
  });
  return to_list(labels, label_tuple);
}

inline Ref frame_tuple(const SourceLocation& where) {
  const Ref file = to_str(text_of(where.file));
  const Ref function = file ? to_str(text_of(where.function)) : Ref();
  return function ? Ref(Py_BuildValue("OiO", file.get(), where.line, function.get())) : Ref();
}

}  // namespace detail
EB_PYTHON_END
