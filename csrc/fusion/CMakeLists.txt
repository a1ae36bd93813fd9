# The tensor compiler. It knows nothing of Python.

# Every CUDA kernel starts with the text of these two files.
set(prelude_files ir/arithmetic.h lower/prelude.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_files})
file(READ ir/arithmetic.h arithmetic)
file(READ lower/prelude.cuh prelude)
file(CONFIGURE OUTPUT prelude.cpp @ONLY CONTENT [[
namespace errbridge::fusion {
extern const char kCudaPrelude[] = R"prelude(@arithmetic@
@prelude@)prelude";
}
]])

add_library(fusion STATIC "${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp")
target_include_directories(fusion PUBLIC .)
target_link_libraries(fusion PUBLIC errbridge::headers ${CMAKE_DL_LIBS})

file(GLOB passes CONFIGURE_DEPENDS *.cpp ir/*.cpp validate/*.cpp schedule/*.cpp lower/*.cpp)
file(GLOB loops CONFIGURE_DEPENDS cpu/*.cpp)
target_sources(fusion PRIVATE ${passes} ${loops})
if(NOT MSVC)
  # The passes run once for each new set of shapes, and at -O2 take twice as long to build.
  set_source_files_properties(${passes} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
  set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS
    "-ftree-vectorize;-fno-math-errno;-fno-trapping-math;-ffp-contract=off")
endif()
