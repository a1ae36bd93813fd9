# The same functions under each binding library.
set(here "${CMAKE_CURRENT_LIST_DIR}")

pybind11_add_module(arguments_pybind11 NO_EXTRAS "${here}/native/arguments_pybind11.cpp")
add_nanobind_module(arguments_nanobind "${here}/native/arguments_nanobind.cpp")
