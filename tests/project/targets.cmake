# Each release's client, built on that release's headers and on today's.
#
#   client_0_1_0_then       all as it was built then, under pybind11
#   client_0_1_0_now        the same source on today's headers, with code generated today
#   client_0_1_0_old_inside today's module around the old library, under nanobind
#   client_0_1_0_new_inside the old module around today's library, under nanobind

errbridge_glob(GLOB archives released/*/client.tar.xz)
foreach(archive IN LISTS archives)
  cmake_path(GET archive PARENT_PATH release)
  cmake_path(GET release FILENAME release)
  string(REPLACE "." "_" client "client_${release}")
  set(source "${CMAKE_BINARY_DIR}/released/${release}")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${source}")

  add_library(${client}_old SHARED "${source}/library.cpp")
  add_library(${client}_new SHARED "${source}/library.cpp")
  errbridge_add_catalog(${client}_new "${source}/errors")

  pybind11_add_module(${client}_then NO_EXTRAS "${source}/module.cpp")
  pybind11_add_module(${client}_now NO_EXTRAS "${source}/module.cpp")
  foreach(mixed IN ITEMS old_inside new_inside)
    add_nanobind_module(${client}_${mixed} "${source}/module.cpp")
    target_compile_definitions(${client}_${mixed} PRIVATE CLIENT_NANOBIND)
  endforeach()
  foreach(old IN ITEMS old then new_inside)
    target_include_directories(${client}_${old} BEFORE PRIVATE "${source}/include")
  endforeach()
  foreach(module IN ITEMS then now old_inside new_inside)
    target_compile_definitions(${client}_${module} PRIVATE CLIENT=${client}_${module})
  endforeach()
  target_link_libraries(${client}_then PRIVATE ${client}_old)
  target_link_libraries(${client}_old_inside PRIVATE ${client}_old)
  target_link_libraries(${client}_now PRIVATE ${client}_new)
  target_link_libraries(${client}_new_inside PRIVATE ${client}_new)
endforeach()
