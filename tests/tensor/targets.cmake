add_nanobind_module(views_nanobind "${CMAKE_CURRENT_LIST_DIR}/views_nanobind.cpp")
