# What find_package(errbridge CONFIG) gives a project:
#
#   errbridge::headers      an interface target: the include path and C++17
#   errbridge_add_catalog   described below

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(errbridge_FOUND FALSE)
  set(errbridge_NOT_FOUND_MESSAGE "errbridge needs CMake 3.20, and this is ${CMAKE_VERSION}")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...4.1)

# This file is in site-packages/errbridge/cmake, or in the cmake folder of a checkout.
function(_errbridge_locate include_dir import_root)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  if(EXISTS "${root}/__init__.py")
    cmake_path(GET root PARENT_PATH site_packages)
    set(${include_dir} "${root}/include" PARENT_SCOPE)
    set(${import_root} "${site_packages}" PARENT_SCOPE)
  else()
    set(${include_dir} "${root}/csrc/include" PARENT_SCOPE)
    set(${import_root} "${root}/python" PARENT_SCOPE)
  endif()
endfunction()

function(_errbridge_import_headers)
  if(NOT TARGET errbridge::headers)
    _errbridge_locate(include_dir import_root)
    add_library(errbridge::headers INTERFACE IMPORTED)
    target_include_directories(errbridge::headers INTERFACE "${include_dir}")
    target_compile_features(errbridge::headers INTERFACE cxx_std_17)
  endif()
endfunction()

_errbridge_import_headers()

cmake_policy(POP)
