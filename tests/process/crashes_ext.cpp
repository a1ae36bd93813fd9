#include <errbridge/breadcrumb.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <csignal>
#include <string>

static volatile bool forever = true;

static int overflow(int depth) {
  volatile char frame[512] = {};
  return forever ? overflow(depth + 1) + frame[0] : 0;
}

PYBIND11_MODULE(crashes_ext, m) {
  m.def("die", [](const std::string& how, const std::string& name) {
    {
      EB_BREADCRUMB("finishing something else");
    }
    EB_BREADCRUMB("running step ", 2);
    EB_BREADCRUMB("copying input ", name);
    std::fputs("last words\n", stderr);
    if (how == "segfault") *reinterpret_cast<volatile int*>(forever ? 8 : 0) = 1;
    if (how == "abort") std::abort();
    if (how == "illegal") std::raise(SIGILL);
    if (how == "overflow") overflow(0);
    if (how == "exit") std::exit(3);
    if (how == "kill") std::raise(SIGKILL);
    while (forever) pause();
  });
}
