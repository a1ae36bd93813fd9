add_nanobind_module(kernels_nanobind "${CMAKE_CURRENT_LIST_DIR}/kernels_nanobind.cpp")
