// The versioned namespace, and the few things that differ between compilers.
#pragma once

// The inline namespace changes whenever the layout of a status does, so that libraries built on
// different headers fail to link instead of misreading each other's statuses.
#define EB_NAMESPACE_BEGIN \
  namespace errbridge {    \
  inline namespace v1 {
#define EB_NAMESPACE_END \
  }                      \
  }

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define EB_HAS_EXCEPTIONS 1
#else
#define EB_HAS_EXCEPTIONS 0
#endif

// nvcc would take every assignment to such a class for a discarded result.
#if defined(__NVCC__)
#define EB_MUST_USE
#else
#define EB_MUST_USE [[nodiscard]]
#endif

// Makes a function a template, so that only the files which call it pay to compile it.
#define EB_LAZY template <class = void>
#define EB_LAZY_DEFINITION template <class>

#if defined(__GNUC__)
#define EB_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#define EB_NOINLINE [[gnu::noinline]]
#define EB_COLD [[gnu::cold, gnu::noinline]]  // Keeps failure code out of the way of success.
#define EB_VISIBLE [[gnu::visibility("default")]]
#else
#define EB_UNLIKELY(condition) static_cast<bool>(condition)
#define EB_NOINLINE
#define EB_COLD
#define EB_VISIBLE
#endif
