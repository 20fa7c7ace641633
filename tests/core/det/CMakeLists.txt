find_library(GMPXX_LIBRARY gmpxx REQUIRED)
tensorwell_test(det_test SOURCES *.cc
  PRIVATE tensorwell::det tensorwell::simd Eigen3::Eigen ${GMPXX_LIBRARY} ${GMP_LIBRARY})
# These take the cube of a matrix's order in time.
set_source_files_properties(error_bounds.cc lu_test.cc PROPERTIES COMPILE_OPTIONS -O1)
