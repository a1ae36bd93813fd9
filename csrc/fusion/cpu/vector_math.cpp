// Uses glibc's libmvec where it exists. It is looked up at run time, since each version of glibc
// has a different set of functions. They are accurate to 4 units in the last place.
#include "cpu/loops.h"

#if defined(__x86_64__) && defined(__GLIBC__)
#include <dlfcn.h>

#include <cstring>

namespace errbridge::fusion::cpu {
namespace {

template <class T, Op op>
struct Function {
  using Vector [[gnu::vector_size(32)]] = T;
  static constexpr int64_t kLanes = 32 / sizeof(T);
  static inline void* address = nullptr;

  [[gnu::target("avx2")]] static void loop(void* out, const void* a, const void* /*b*/,
                                           const void* /*c*/, int64_t size) {
    const auto function = reinterpret_cast<Vector (*)(Vector)>(address);
    auto* to = static_cast<T*>(out);
    const auto* from = static_cast<const T*>(a);
    Vector values{};
    for (; size >= kLanes; size -= kLanes, to += kLanes, from += kLanes) {
      std::memcpy(&values, from, sizeof values);
      values = function(values);
      std::memcpy(to, &values, sizeof values);
    }
    // The last few take the same route, so that no result depends on its position.
    if (size == 0) return;
    std::memcpy(&values, from, size * sizeof(T));
    values = function(values);
    std::memcpy(to, &values, size * sizeof(T));
  }

  static Loop find(void* library, const std::string& name) {
    static const bool found = [&] {
      address =
          dlsym(library, (sizeof(T) == 4 ? "_ZGVdN8v_" + name + "f" : "_ZGVdN4v_" + name).c_str());
      return address != nullptr;
    }();
    return found ? loop : nullptr;
  }
};

template <class T>
Loop find(void* library, Op op) {
#define EB_FIND(Name, name) \
  if (op == Op::Name) return Function<T, Op::Name>::find(library, #name);
  // clang-format off
  EB_FIND(Exp, exp)   EB_FIND(Exp2, exp2) EB_FIND(Expm1, expm1) EB_FIND(Log, log)
  EB_FIND(Log2, log2) EB_FIND(Sin, sin)   EB_FIND(Log10, log10) EB_FIND(Log1p, log1p)
  EB_FIND(Cos, cos)   EB_FIND(Tan, tan)   EB_FIND(Asin, asin)   EB_FIND(Acos, acos)
  EB_FIND(Atan, atan) EB_FIND(Sinh, sinh) EB_FIND(Cosh, cosh)   EB_FIND(Tanh, tanh)
  EB_FIND(Erf, erf)   EB_FIND(Erfc, erfc)
  return nullptr;
  // clang-format on
}

}  // namespace

Loop vector_math_loop(Op op, DType operands) {
  static void* const library =
      __builtin_cpu_supports("avx2") ? dlopen("libmvec.so.1", RTLD_NOW) : nullptr;
  if (library == nullptr) return nullptr;
  if (operands == DType::Float) return find<float>(library, op);
  return operands == DType::Double ? find<double>(library, op) : nullptr;
}

}  // namespace errbridge::fusion::cpu

#else

errbridge::fusion::cpu::Loop errbridge::fusion::cpu::vector_math_loop(Op /*op*/,
                                                                      DType /*operands*/) {
  return nullptr;
}

#endif
