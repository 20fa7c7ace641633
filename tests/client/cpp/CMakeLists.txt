tensorwell_test(client_test SOURCES *_test.cc PRIVATE tensorwell::in_process tensorwell::grpc)
