tensorwell_library(server_test_support SOURCES support/*.cc PUBLIC tensorwell::engine)

# This one uses no gRPC, whose system build ThreadSanitizer cannot see into.
tensorwell_test(engine_test SOURCES engine/*.cc engine/handlers/*.cc
  PRIVATE tensorwell::server_test_support OpenSSL::Crypto)
add_test(NAME engine_links_no_grpc COMMAND ldd $<TARGET_FILE:engine_test>)
set_tests_properties(engine_links_no_grpc PROPERTIES FAIL_REGULAR_EXPRESSION "libgrpc|libgpr")

if(NOT TENSORWELL_CORE_ONLY)
  tensorwell_test(server_test SOURCES service/*.cc ${PROJECT_SOURCE_DIR}/server/program/flags.cc
    PRIVATE tensorwell::server tensorwell::server_test_support OpenSSL::Crypto CLI11::CLI11)
endif()
