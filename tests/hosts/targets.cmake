# Libraries with no Python in them. PyTorch's and JAX's headers come from their wheels.
set(here "${CMAKE_CURRENT_LIST_DIR}")

function(add_host_library target)
  add_library(${target} SHARED EXCLUDE_FROM_ALL "${here}/${target}.cpp")
  add_test_catalog(${target} "${here}/../bridge/errors")
endfunction()

add_host_library(c_library)

Python_add_library(stories_module MODULE WITH_SOABI "${here}/stories_module.cpp")
add_test_catalog(stories_module "${here}/../bridge/errors")

execute_process(COMMAND "${Python_EXECUTABLE}" -c
  "import importlib.util as u; print(*(getattr(u.find_spec(n), 'origin', n) for n in ('jaxlib', 'torch')), sep=';', end='')"
  OUTPUT_VARIABLE packages COMMAND_ERROR_IS_FATAL ANY)
list(TRANSFORM packages REPLACE "/__init__.py$" "")
list(POP_FRONT packages jaxlib torch)

add_host_library(jax_library)
target_include_directories(jax_library SYSTEM PRIVATE "${jaxlib}/include")

add_host_library(pytorch_library)
add_host_library(stable_library)
target_compile_definitions(stable_library PRIVATE TORCH_TARGET_VERSION=0x020a000000000000)
foreach(target IN ITEMS pytorch_library stable_library)
  target_include_directories(${target} SYSTEM PRIVATE "${torch}/include")
  target_link_directories(${target} PRIVATE "${torch}/lib")
  target_link_libraries(${target} PRIVATE torch_cpu c10)
endforeach()
target_compile_features(pytorch_library PRIVATE cxx_std_20)
# Without OpenMP, `at::parallel_for` runs on the calling thread.
target_compile_options(pytorch_library PRIVATE -fopenmp)
target_link_options(pytorch_library PRIVATE -fopenmp)

add_executable(without_python EXCLUDE_FROM_ALL "${here}/without_python.cpp")
target_link_libraries(without_python PRIVATE pytorch_library)
