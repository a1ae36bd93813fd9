cmake_minimum_required(VERSION 3.20...4.1)
project(pooling LANGUAGES CXX)

find_package(Torch CONFIG REQUIRED)
add_library(operators MODULE csrc/operators.cpp)
target_link_libraries(operators PRIVATE torch)
install(TARGETS operators DESTINATION pooling)

find_package(errbridge CONFIG REQUIRED)
errbridge_add_catalog(operators errors)
