cmake_minimum_required(VERSION 3.20...4.1)
project(errbridge LANGUAGES NONE)

option(ERRBRIDGE_COMPILED "Build errbridge.tensor and errbridge.fusion" ON)

include(cmake/Install.cmake)
if(NOT ERRBRIDGE_COMPILED)
  return()
endif()

enable_language(CXX)
include(cmake/Project.cmake)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.13 CONFIG REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

add_subdirectory(csrc/fusion)

file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
pybind11_add_module(_core ${binding_sources})
target_link_libraries(_core PRIVATE fusion)
install(TARGETS _core DESTINATION errbridge)
