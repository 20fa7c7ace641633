tensorwell_library(random SOURCES *.cc PUBLIC tensorwell::simd PRIVATE absl::base OpenSSL::Crypto)
