find_library(GMPXX_LIBRARY gmpxx REQUIRED)
tensorwell_test(product_test SOURCES *.cc
  PRIVATE tensorwell::fill_testing ${GMPXX_LIBRARY} ${GMP_LIBRARY})
