tensorwell_library(random SOURCES *.cc PUBLIC tensorwell::simd PRIVATE OpenSSL::Crypto)
