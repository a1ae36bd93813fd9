// A pybind11 module that leaves the GIL off. pybind11 2.12 has no way to say so.
#pragma once

#include <pybind11/pybind11.h>

#if PYBIND11_VERSION_HEX >= 0x020D0000
#define FREE_THREADED_MODULE(name, m) PYBIND11_MODULE(name, m, pybind11::mod_gil_not_used())
#else
#define FREE_THREADED_MODULE(name, m) PYBIND11_MODULE(name, m)
#endif
