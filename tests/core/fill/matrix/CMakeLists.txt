tensorwell_test(matrix_test SOURCES *_test.cc PRIVATE tensorwell::fill_testing)
