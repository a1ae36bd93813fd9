# The same cases under each binding library, and a library that both link.
set(here "${CMAKE_CURRENT_LIST_DIR}")

add_library(tiles_library SHARED "${here}/native/library.cpp")
add_test_catalog(tiles_library "${here}/errors")

pybind11_add_module(cases_pybind11 NO_EXTRAS "${here}/native/cases_pybind11.cpp")
target_link_libraries(cases_pybind11 PRIVATE tiles_library)

add_nanobind_module(cases_nanobind "${here}/native/cases_nanobind.cpp")
target_link_libraries(cases_nanobind PRIVATE tiles_library)

Python_add_library(cases_c_api MODULE WITH_SOABI "${here}/native/cases_c_api.cpp")
target_link_libraries(cases_c_api PRIVATE tiles_library)

find_package(OpenMP COMPONENTS CXX)
foreach(cases IN ITEMS cases_pybind11 cases_nanobind)
  target_link_libraries(${cases} PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endforeach()
