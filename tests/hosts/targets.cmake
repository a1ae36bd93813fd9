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
