find_package(ZLIB MODULE REQUIRED GLOBAL)

tensorwell_library(io SOURCES *.cc
  PUBLIC tensorwell::base
  PRIVATE Threads::Threads ZLIB::ZLIB)
target_compile_definitions(tensorwell_io PRIVATE ZLIB_CONST)
