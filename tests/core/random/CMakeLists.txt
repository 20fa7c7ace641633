tensorwell_test(random_test SOURCES *_test.cc PRIVATE tensorwell::random OpenSSL::Crypto)
