// What the pybind11 and nanobind adapters share.
#pragma once

#include <errbridge/python/translate.h>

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

}  // namespace detail
EB_PYTHON_END
