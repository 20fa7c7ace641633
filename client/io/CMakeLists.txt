find_package(ZLIB MODULE REQUIRED GLOBAL)
# libzip's own CMake package needs its command-line tools too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

tensorwell_library(io SOURCES *.cc
  PUBLIC tensorwell::base
  PRIVATE PkgConfig::LIBZIP Threads::Threads ZLIB::ZLIB)
target_compile_definitions(tensorwell_io PRIVATE ZLIB_CONST)
