tensorwell_library(server_test_support SOURCES support/*.cc
  PUBLIC tensorwell::server_flow tensorwell::proto)

# These two use no gRPC, whose system build ThreadSanitizer cannot see into.
tensorwell_test(server_flow_test SOURCES flow/*.cc PRIVATE tensorwell::server_test_support)
tensorwell_test(server_handlers_test SOURCES handlers/*.cc
  PRIVATE tensorwell::server_test_support tensorwell::server_handlers OpenSSL::Crypto)

tensorwell_test(server_test SOURCES service/*.cc ${PROJECT_SOURCE_DIR}/server/program/flags.cc
  PRIVATE tensorwell::server tensorwell::fill tensorwell::server_test_support OpenSSL::Crypto
          CLI11::CLI11)
