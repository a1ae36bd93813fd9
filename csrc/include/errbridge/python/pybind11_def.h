// Raising with no C++ throw. Part of pybind11.h.
//
// The bound function returns its failure as a `State` object. A trampoline, which stands in for
// pybind11's dispatcher, sees that object, sets the error and returns null. A thread-local would
// not do: an argument's `__del__` may make another failing call before the first has returned.
#pragma once

#include <errbridge/python/pybind11_casters.h>

EB_PYTHON_BEGIN
namespace detail {

template <class R>
struct Returned {
  R result;
  bool has_trampoline;
};

EB_NOINLINE inline PyObject* carry(Status failure) {
  Runtime* runtime = PyErr_Occurred() == nullptr ? Runtime::get() : nullptr;
  Ref carrier = runtime != nullptr ? runtime->wrap(failure) : Ref();
  if (!carrier) throw_to_python(std::move(failure));
  State::of(carrier.get()).in_flight = true;
  return carrier.release();
}

EB_NOINLINE inline PyObject* land(PyObject* carrier) noexcept {
  if (!std::exchange(State::of(carrier).in_flight, false)) return carrier;
  const Ref owned(carrier);
  collect_dropped();
  if (Runtime* runtime = Runtime::get()) raise_state(*runtime, carrier);
  return nullptr;
}

// It takes whatever the dispatcher takes: a tuple in pybind11 2, and an array in pybind11 3.
template <auto Dispatch, class... Args>
PyObject* trampoline(Args... args) {
  PyObject* result = Dispatch(args...);
  const bool is_state = result != nullptr && Py_TYPE(result)->tp_dealloc == &State::destroy;
  return EB_UNLIKELY(is_state) ? land(result) : result;
}

class Trampoline : pybind11::cpp_function {
 public:
  // Whether a function that is about to join `sibling`'s overloads can have the trampoline. One
  // that another extension defined has that extension's dispatcher.
  static bool suits(pybind11::handle sibling) {
    const PyMethodDef* method = method_of(sibling);
    return method == nullptr || method->ml_meth == plain() || method->ml_meth == ours(dispatcher);
  }

  static void install(pybind11::handle function) {
    PyMethodDef* method = method_of(function);
    if (method == nullptr || !suits(function)) {
      pybind11::pybind11_fail("errbridge: this version of pybind11 made an unknown function");
    }
    method->ml_meth = ours(dispatcher);
  }

 private:
  template <class Function>
  static PyCFunction erased(Function* function) noexcept {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
  }
  static PyCFunction plain() noexcept { return erased(dispatcher); }
  template <class... Args>
  static PyCFunction ours(PyObject* (* /*dispatch*/)(Args...)) noexcept {
    return erased(&trampoline<&dispatcher, Args...>);
  }

  static PyMethodDef* method_of(pybind11::handle callable) {
    PyObject* function = pybind11::detail::get_function(callable).ptr();
    const bool is_native = function != nullptr && PyCFunction_Check(function);
    return is_native ? reinterpret_cast<PyCFunctionObject*>(function)->m_ml : nullptr;
  }
};

template <class Extra>
inline constexpr bool keeps_alive = false;
template <std::size_t Nurse, std::size_t Patient>
inline constexpr bool keeps_alive<pybind11::keep_alive<Nurse, Patient>> = true;

// `keep_alive` would tie the carrier to an argument, and a constructor must not seem to succeed.
template <class... Extra>
bool can_carry(pybind11::handle scope, const char* spelling) {
  const std::string_view name = spelling;
  return !(keeps_alive<Extra> || ...) && name != "__init__" && name != "__setstate__" &&
         Trampoline::suits(pybind11::getattr(scope, spelling, pybind11::none()));
}

template <class F, class R, class... Args>
auto carrying(F&& function, bool has_trampoline, R (* /*signature*/)(Args...)) {
  if constexpr (is_fallible<std::decay_t<R>>) {
    return [f = std::forward<F>(function), has_trampoline](Args... args) mutable -> Returned<R> {
      return {std::invoke(f, std::forward<Args>(args)...), has_trampoline};
    };
  } else {
    return std::forward<F>(function);
  }
}

// An accessor of a property. pybind11 would drop a setter's result, so this one is a plain method.
template <class Class, class F>
pybind11::cpp_function accessor(Class& scope, F&& function) {
  if constexpr (std::is_same_v<std::decay_t<F>, pybind11::cpp_function>) {
    return std::forward<F>(function);
  } else {
    pybind11::cpp_function made(
        carrying(std::forward<F>(function), true, kSignature<typename Class::type, F>),
        pybind11::is_method(scope));
    Trampoline::install(made);
    return made;
  }
}

template <class Scope, class = void>
struct SelfOf {
  using Type = void;
};
template <class Scope>
struct SelfOf<Scope, std::void_t<typename Scope::type>> {
  using Type = typename Scope::type;
};

template <class F, class T, class... Args>
auto unwrapping(F&& factory, Result<T> (* /*signature*/)(Args...)) {
  return [f = std::forward<F>(factory)](Args... args) -> T {
    return f(std::forward<Args>(args)...).value();
  };
}

}  // namespace detail
EB_PYTHON_END

namespace PYBIND11_NAMESPACE {
namespace detail {

template <class R>
struct type_caster<errbridge::python::detail::Returned<R>> {
  static constexpr auto name = make_caster<R>::name;

  static handle cast(errbridge::python::detail::Returned<R>&& returned, return_value_policy policy,
                     handle parent) {
    namespace bridge = errbridge::python::detail;
    if (EB_UNLIKELY(!returned.result.ok()) && returned.has_trampoline) {
      return bridge::carry(bridge::status_in(std::forward<R>(returned.result)));
    }
    return make_caster<R>::cast(std::forward<R>(returned.result), policy, parent);
  }
};

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE

EB_NAMESPACE_BEGIN

// As `scope.def(name, function, extra...)`, for a module or a class, but a failure is raised with
// no C++ throw. With `keep_alive`, and for a status inside a container, it still takes one.
template <class Scope, class F, class... Extra>
Scope&& def(Scope&& scope, const char* name, F&& function, const Extra&... extra) {
  namespace bridge = python::detail;
  using Self = typename bridge::SelfOf<std::decay_t<Scope>>::Type;
  register_translator();
  const bool carries = bridge::can_carry<Extra...>(scope, name);
  scope.def(name, bridge::carrying(std::forward<F>(function), carries, bridge::kSignature<Self, F>),
            extra...);
  if (carries) bridge::Trampoline::install(scope.attr(name));
  return std::forward<Scope>(scope);
}

template <class Class, class F, class... Extra>
Class&& def_static(Class&& scope, const char* name, F&& function, const Extra&... extra) {
  namespace bridge = python::detail;
  const bool carries = bridge::can_carry<Extra...>(scope, name);
  scope.def_static(
      name, bridge::carrying(std::forward<F>(function), carries, bridge::kSignature<void, F>),
      extra...);
  if (carries) bridge::Trampoline::install(scope.attr(name));
  return std::forward<Class>(scope);
}

// As `scope.def_property`, which would discard the status that a setter returns.
template <class Class, class Getter, class Setter, class... Extra>
Class&& def_property(Class&& scope, const char* name, Getter&& getter, Setter&& setter,
                     const Extra&... extra) {
  scope.def_property(name, python::detail::accessor(scope, std::forward<Getter>(getter)),
                     python::detail::accessor(scope, std::forward<Setter>(setter)),
                     pybind11::return_value_policy::reference_internal, extra...);
  return std::forward<Class>(scope);
}

template <class Class, class Getter, class... Extra>
Class&& def_property_readonly(Class&& scope, const char* name, Getter&& getter,
                              const Extra&... extra) {
  scope.def_property_readonly(name, python::detail::accessor(scope, std::forward<Getter>(getter)),
                              pybind11::return_value_policy::reference_internal, extra...);
  return std::forward<Class>(scope);
}

// As `pybind11::init(factory)`, for a factory that returns a `Result` of the class or its holder:
// `cls.def(eb::init(&Image::create))`.
template <class F>
auto init(F&& factory) {
  register_translator();
  return pybind11::init(
      python::detail::unwrapping(std::forward<F>(factory), python::detail::kSignature<void, F>));
}

// The same, spelt as `def` is.
template <class Class, class F, class... Extra>
Class&& init(Class&& scope, F&& factory, const Extra&... extra) {
  scope.def(::errbridge::init(std::forward<F>(factory)), extra...);
  return std::forward<Class>(scope);
}

EB_NAMESPACE_END
