tensorwell_test(sparse_test SOURCES *_test.cc PRIVATE tensorwell::fill_testing)
