// The bridge for nanobind, with the names and behaviour of pybind11.h. nanobind lets a caster fail,
// so here plain `def` already raises with no C++ throw.
#pragma once

#include <nanobind/nanobind.h>

// IWYU pragma: begin_exports
#include <errbridge/python/binding.h>
#include <errbridge/python/nanobind_exceptions.h>
// IWYU pragma: end_exports

namespace NB_NAMESPACE {
namespace detail {

// From Python, as the result of a `std::function`, None is success.
template <>
struct type_caster<errbridge::Status> {
  NB_TYPE_CASTER(errbridge::Status, const_name("None"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return source.is_none();
  }

  static handle from_cpp(errbridge::Status status, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    if (EB_UNLIKELY(!status.ok())) return errbridge::python::raise(std::move(status));
    errbridge::python::detail::collect_dropped();
    return none().release();
  }
};

template <class T>
struct type_caster<errbridge::Result<T>> {
  using Value = errbridge::Result<T>;
  template <class U>
  using Cast = movable_cast_t<U>;
  static constexpr auto Name = make_caster<T>::Name;

  template <class R>
  static handle from_cpp(R&& result, rv_policy policy, cleanup_list* cleanup) noexcept {
    if (EB_UNLIKELY(!result.ok())) {
      return errbridge::python::raise(std::forward<R>(result).status());
    }
    errbridge::python::detail::collect_dropped();
    return make_caster<T>::from_cpp(forward_like_<R>(*result), policy, cleanup);
  }

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!content_.from_python(source, flags_for_local_caster<T>(flags), cleanup) ||
        !content_.template can_cast<T>()) {
      return false;
    }
    value_.emplace(content_.operator cast_t<T>());
    return true;
  }

  template <class U>
  static constexpr bool can_cast() {
    return true;
  }
  explicit operator Value*() { return &value_.value(); }
  explicit operator Value&() { return value_.value(); }
  explicit operator Value&&() { return std::move(value_.value()); }

 private:
  make_caster<T> content_;
  std::optional<Value> value_;
};

}  // namespace detail
}  // namespace NB_NAMESPACE

EB_NAMESPACE_BEGIN
namespace detail {

template <class F, class Signature>
struct NanobindInit;

template <class F, class T, class... Args>
struct EB_HIDDEN NanobindInit<F, Result<T> (*)(Args...)>
    : nanobind::def_visitor<NanobindInit<F, Result<T> (*)(Args...)>> {
  F factory;

  template <class Class, class... Extra>
  void execute(Class& scope, const Extra&... extra) const {
    using Self = typename Class::Type;
    if constexpr (std::is_same_v<T, Self>) {
      const auto construct = [f = factory](Self* place, Args... args) -> Status {
        Result<T> made = f(std::forward<Args>(args)...);
        if (made.ok()) new (place) Self(std::move(*made));
        return std::move(made).status();
      };
      scope.def("__init__", construct, extra...);
    } else {
      const auto create = [f = factory](Args... args) -> T {
        return f(std::forward<Args>(args)...).value();
      };
      scope.def(nanobind::new_(std::move(create)), extra...);
    }
  }
};

}  // namespace detail

inline namespace with_nanobind {

template <class Scope, class F, class... Extra>
Scope&& def(Scope&& scope, const char* name, F&& function, const Extra&... extra) {
  register_translator();
  scope.def(name, std::forward<F>(function), extra...);
  return std::forward<Scope>(scope);
}

template <class Class, class F, class... Extra>
Class&& def_static(Class&& scope, const char* name, F&& function, const Extra&... extra) {
  scope.def_static(name, std::forward<F>(function), extra...);
  return std::forward<Class>(scope);
}

template <class Class, class Getter, class Setter, class... Extra>
Class&& def_property(Class&& scope, const char* name, Getter&& getter, Setter&& setter,
                     const Extra&... extra) {
  scope.def_prop_rw(name, std::forward<Getter>(getter), std::forward<Setter>(setter), extra...);
  return std::forward<Class>(scope);
}

template <class Class, class Getter, class... Extra>
Class&& def_property_readonly(Class&& scope, const char* name, Getter&& getter,
                              const Extra&... extra) {
  scope.def_prop_ro(name, std::forward<Getter>(getter), extra...);
  return std::forward<Class>(scope);
}

// A constructor from a factory that returns a `Result` of the class or a smart pointer to it:
// `cls.def(eb::init(&Image::create))`.
template <class F>
auto init(F&& factory) {
  register_translator();
  using Signature = std::remove_const_t<decltype(python::detail::kSignature<void, F>)>;
  return detail::NanobindInit<std::decay_t<F>, Signature>{{}, std::forward<F>(factory)};
}

template <class Class, class F, class... Extra>
Class&& init(Class&& scope, F&& factory, const Extra&... extra) {
  scope.def(with_nanobind::init(std::forward<F>(factory)), extra...);
  return std::forward<Class>(scope);
}

// Calls Python, and returns its result as a `T`, or its exception as a status. `call<void>` returns
// a `Status`. The caller holds the GIL.
template <class T = nanobind::object, class... Args>
detail::Captured<T> call(python::detail::Callee<nanobind::handle> callee, Args&&... args) {
  nanobind::object result;
  try {
    result = callee.function(std::forward<Args>(args)...);
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      return nanobind::cast<T>(result);
    }
  } catch (const nanobind::python_error& thrown) {
    return python::from_exception(thrown.value().ptr(), callee.where);
  } catch (const nanobind::cast_error&) {
    if (!result.is_valid()) throw;
    return python::detail::wrong_result(result.ptr(), callee.where);
  }
}

}  // namespace with_nanobind
EB_NAMESPACE_END
