tensorwell_library(fill_testing SOURCES fill_testing.cc
  PUBLIC tensorwell::fill tensorwell::test_support
  PRIVATE OpenSSL::Crypto)
target_compile_options(tensorwell_fill_testing PRIVATE -O1)

tensorwell_test(fill_test SOURCES *_test.cc PRIVATE tensorwell::fill_testing)
tensorwell_add_subdirectories(sparse matrix product)
