find_package(LibArchive MODULE REQUIRED GLOBAL)
find_package(ZLIB MODULE REQUIRED GLOBAL)

tensorwell_library(io SOURCES *.cc
  PUBLIC tensorwell::base
  PRIVATE LibArchive::LibArchive Threads::Threads ZLIB::ZLIB)
