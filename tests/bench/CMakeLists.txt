# The core behind C functions, so that Python times it beside its peers in one process.
add_library(tensorwell_bench MODULE)
tensorwell_configure_target(tensorwell_bench SOURCES shim/*.cc
  PRIVATE tensorwell::fill tensorwell::det)
set_target_properties(tensorwell_bench PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_options(tensorwell_bench PRIVATE LINKER:--exclude-libs,ALL)

tensorwell_program(engine_bench SOURCES engine_bench.cc PRIVATE tensorwell::engine)
tensorwell_program(det_bench SOURCES det_bench.cc
  PRIVATE tensorwell::det tensorwell::engine tensorwell::simd)

if(NOT TENSORWELL_CORE_ONLY)
  add_subdirectory(service)
endif()
