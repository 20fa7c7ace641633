find_library(GMPXX_LIBRARY gmpxx REQUIRED)
tensorwell_test(det_test SOURCES *.cc
  PRIVATE tensorwell::det tensorwell::simd Eigen3::Eigen ${GMPXX_LIBRARY} ${GMP_LIBRARY})
