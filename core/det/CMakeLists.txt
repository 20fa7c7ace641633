find_path(FLINT_INCLUDE_DIR flint/fmpz_mat.h REQUIRED)
find_library(FLINT_LIBRARY flint REQUIRED)
# FLINT's inline functions call GMP.
find_library(GMP_LIBRARY gmp REQUIRED)

tensorwell_library(det SOURCES *.cc
  PUBLIC tensorwell::dense tensorwell::tensor
  PRIVATE tensorwell::simd Eigen3::Eigen ${FLINT_LIBRARY} ${GMP_LIBRARY})
target_include_directories(tensorwell_det SYSTEM PRIVATE ${FLINT_INCLUDE_DIR})
# GCC unrolls the loops of a constant order only at this level.
set_source_files_properties(lanes.cc PROPERTIES
  COMPILE_OPTIONS $<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<CONFIG:Debug>>>:-O3>)
# With a sanitizer's checks in those loops, Clang would optimise the file for many minutes.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  set_source_files_properties(lanes.cc PROPERTIES COMPILE_OPTIONS -O0)
endif()
