// What the pybind11 and nanobind adapters share.
#pragma once

#include <errbridge/capture.h>
#include <errbridge/python.h>

#include <functional>

EB_PYTHON_BEGIN
namespace detail {

// The type of a callable as a plain function. A member function takes `Self` first.
template <class Self, class F, class = void>
struct Signature;

template <class Self, class R, class... A, bool N>
struct Signature<Self, R (*)(A...) noexcept(N)> {
  using Type = R(A...);
  using Unbound = Type;
};

#define EB_DETAIL_MEMBER_SIGNATURE(CONST, REF)                                      \
  template <class Self, class R, class C, class... A, bool N>                       \
  struct Signature<Self, R (C::*)(A...) CONST REF noexcept(N)> {                    \
    using Type = R(CONST std::conditional_t<std::is_void_v<Self>, C, Self>&, A...); \
    using Unbound = R(A...);                                                        \
  }
EB_DETAIL_MEMBER_SIGNATURE(, );
EB_DETAIL_MEMBER_SIGNATURE(, &);
EB_DETAIL_MEMBER_SIGNATURE(const, );
EB_DETAIL_MEMBER_SIGNATURE(const, &);
#undef EB_DETAIL_MEMBER_SIGNATURE

template <class Self, class F>
struct Signature<Self, F, std::void_t<decltype(&F::operator())>> {
  using Type = typename Signature<void, decltype(&F::operator())>::Unbound;
};

template <class Self, class F>
constexpr typename Signature<Self, std::decay_t<F>>::Type* kSignature = nullptr;

template <class T>
Status status_in(T&& fallible) {
  if constexpr (std::is_same_v<std::decay_t<T>, Status>) {
    return std::forward<T>(fallible);
  } else {
    return std::forward<T>(fallible).status();
  }
}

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

// Lets a call take its place in the source beside any number of arguments.
template <class Handle>
struct Callee {
  Handle function;
  SourceLocation where;
  // From an object, or from an attribute that the calling expression keeps alive.
  template <class Object, class = decltype(std::declval<const Object&>().ptr())>
  Callee(const Object& callable, SourceLocation at = SourceLocation::current())
      : function(callable.ptr()), where(at) {}
};

// The error for a callback whose result does not convert.
inline Status wrong_result(PyObject* result, SourceLocation where) {
  std::string name = "value";
  const Ref type_name(PyType_GetName(Py_TYPE(result)));
  if (!read_str(type_name.get(), name)) PyErr_Clear();
  return error({Kind::Validation, where}, "the callback returned a `", name,
               "`, which is not the type that its caller expects");
}

}  // namespace detail
EB_PYTHON_END
