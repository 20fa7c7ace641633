tensorwell_fuzzer(request_fuzzer
  SOURCES *.cc ${PROJECT_SOURCE_DIR}/tests/server/support/local_call.cc
  PRIVATE tensorwell::engine)
