tensorwell_test(tensor_test SOURCES *_test.cc PRIVATE tensorwell::tensor Eigen3::Eigen)
