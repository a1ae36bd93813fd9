#include "checker.h"

#include <errbridge/tensor/python/array.h>

#include <array>
#include <memory>

namespace errbridge::bindings {
namespace {

struct Argument {
  PyObject* object = nullptr;
  bool is_read = false;
  python::Array array;
};

class Checker {
 public:
  Checker(tensor::Signature signature, std::optional<std::vector<Binding>> bindings)
      : signature_(std::move(signature)), decorates_(bindings.has_value()) {
    for (const tensor::Parameter& parameter : signature_.parameters()) {
      bindings_.push_back({static_cast<int>(names_.size())});
      names_.push_back(interned(parameter.name));
    }
    if (bindings) bindings_ = std::move(*bindings);
    for (const std::string& name : signature_.extent_names()) extents_.push_back(interned(name));
  }

  PyObject* call(PyObject* const* args, Py_ssize_t count, PyObject* keywords) const {
    if (names_.size() > 4) {
      std::vector<Argument> arguments(names_.size());
      return check(arguments.data(), args, count, keywords);
    }
    std::array<Argument, 4> arguments;
    return check(arguments.data(), args, count, keywords);
  }

 private:
  static py::object interned(const std::string& name) {
    PyObject* text = py::str(name).release().ptr();
    PyUnicode_InternInPlace(&text);
    return py::reinterpret_steal<py::object>(text);
  }

  PyObject* check(Argument* arguments, PyObject* const* args, Py_ssize_t count,
                  PyObject* keywords) const {
    if (Status bound = bind(arguments, args, count, keywords); !bound.ok()) {
      return python::raise(std::move(bound));
    }
    const auto position = [&](size_t i) {
      return bindings_[i].position < 0 ? i : static_cast<size_t>(bindings_[i].position);
    };
    ErrorList found;
    for (size_t i = 0; i < names_.size(); ++i) {
      Argument& argument = arguments[i];
      const std::string& name = signature_.parameters()[i].name;
      if (argument.object == nullptr) {
        if (!decorates_) found.add(errors::missing_input(name));
      } else if (argument.object != Py_None || !bindings_[i].optional) {
        Status read = argument.array.read_unwatched(argument.object, name, position(i));
        argument.is_read = read.ok();
        found.add(std::move(read));
      }
    }
    tensor::Extents extents;
    const auto view = [&](size_t i) -> const tensor::TensorInfo* {
      return arguments[i].is_read ? &arguments[i].array.view : nullptr;
    };
    signature_.check_each(view, extents, found, position);
    for (size_t i = 0; i < names_.size() && found.empty(); ++i) {
      if (signature_.parameters()[i].spec.writable) {
        found.add(arguments[i].array.count_possible_write());
      }
    }
    if (!found.empty()) return python::raise(found.status());
    return decorates_ ? Py_NewRef(Py_None) : to_dict(extents);
  }

  Status bind(Argument* arguments, PyObject* const* args, Py_ssize_t count,
              PyObject* keywords) const {
    EB_CHECK(decorates_ || static_cast<size_t>(count) <= names_.size(),
             errors::input_count(names_.size(), count));
    for (size_t i = 0; count > 0 && i < names_.size(); ++i) {
      const int position = bindings_[i].position;
      if (position >= 0 && position < count) arguments[i].object = args[position];
    }
    for (Py_ssize_t k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
      PyObject* keyword = PyTuple_GET_ITEM(keywords, k);
      const size_t i = index_of(keyword);
      if (i < names_.size() && arguments[i].object == nullptr) {
        arguments[i].object = args[count + k];
      } else if (!decorates_) {
        return unknown(keyword, static_cast<size_t>(count));
      }
    }
    return {};
  }

  size_t index_of(PyObject* keyword) const {
    for (size_t i = 0; i < names_.size(); ++i) {
      if (names_[i].ptr() == keyword) return i;
    }
    size_t i = 0;
    while (i < names_.size() && PyUnicode_Compare(names_[i].ptr(), keyword) != 0) ++i;
    return i;
  }

  Status unknown(PyObject* keyword, size_t given) const {
    std::vector<std::string> remaining;
    for (size_t i = given; i < names_.size(); ++i) {
      remaining.push_back(signature_.parameters()[i].name);
    }
    return errors::unknown_input(
        py::bytes(py::handle(keyword).attr("encode")("utf-8", "replace")).cast<std::string>(),
        remaining);
  }

  PyObject* to_dict(const tensor::Extents& extents) const {
    py::dict sizes;
    for (size_t i = 0; i < extents_.size(); ++i) {
      const py::int_ size(extents.sizes()[i]);
      if (PyDict_SetItem(sizes.ptr(), extents_[i].ptr(), size.ptr()) != 0) return nullptr;
    }
    return sizes.release().ptr();
  }

  tensor::Signature signature_;
  bool decorates_;
  std::vector<Binding> bindings_;
  std::vector<py::object> names_;
  std::vector<py::object> extents_;
};

PyObject* call_checker(PyObject* self, PyObject* const* args, Py_ssize_t count,
                       PyObject* keywords) {
  const auto* checker = static_cast<const Checker*>(PyCapsule_GetPointer(self, nullptr));
  Result<PyObject*> result = capture([&] { return checker->call(args, count, keywords); });
  return result.ok() ? *result : python::raise(std::move(result).status());
}

}  // namespace

py::object make_checker(tensor::Signature signature, std::optional<std::vector<Binding>> bindings) {
  static PyMethodDef method{
      "check", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_checker)),
      METH_FASTCALL | METH_KEYWORDS,
      "Checks arrays or TensorInfos, and returns the global size of each named extent."};
  auto checker = std::make_unique<Checker>(std::move(signature), std::move(bindings));
  const py::capsule owner(checker.get(), [](void* held) { delete static_cast<Checker*>(held); });
  std::ignore = checker.release();
  PyObject* function = PyCFunction_New(&method, owner.ptr());
  if (function == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(function);
}

}  // namespace errbridge::bindings
