# Puts the headers and the CMake package in the wheel.

include(CMakePackageConfigHelpers)

set(config "${CMAKE_CURRENT_LIST_DIR}/errbridgeConfig.cmake")
if(SKBUILD_STATE STREQUAL "editable")
  # Copies would go stale, so find_package is sent on to the checkout.
  file(WRITE "${PROJECT_BINARY_DIR}/editable/errbridgeConfig.cmake" "include([[${config}]])\n")
  set(config "${PROJECT_BINARY_DIR}/editable/errbridgeConfig.cmake")
else()
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/csrc/include" DESTINATION errbridge)
endif()
install(FILES "${config}" DESTINATION errbridge/cmake)

if(SKBUILD_PROJECT_VERSION)
  set(version_file "${PROJECT_BINARY_DIR}/package/errbridgeConfigVersion.cmake")
  write_basic_package_version_file("${version_file}"
    VERSION ${SKBUILD_PROJECT_VERSION} COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  install(FILES "${version_file}" DESTINATION errbridge/cmake)
endif()

# For `errbridge explain`. An editable install reads the checkout's own files.
if(NOT SKBUILD_STATE STREQUAL "editable")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/errors/" DESTINATION errbridge/catalog/builtin
    FILES_MATCHING PATTERN "*.toml")
endif()
