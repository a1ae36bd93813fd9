add_test_catalog(faults_main "${CMAKE_CURRENT_LIST_DIR}/errors")
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(faults_main PRIVATE OpenMP::OpenMP_CXX)

pybind11_add_module(sinks NO_EXTRAS "${CMAKE_CURRENT_LIST_DIR}/sinks.cpp")
add_test_catalog(sinks "${CMAKE_CURRENT_LIST_DIR}/errors")
