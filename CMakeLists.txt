cmake_minimum_required(VERSION 3.25)
project(tensorwell VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Reproducible tensors and determinants over gRPC")

option(TENSORWELL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENSORWELL_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(TENSORWELL_BUILD_FUZZERS "Build the libFuzzer targets" OFF)
option(TENSORWELL_CORE_ONLY "Build only core/, which needs no gRPC" OFF)
option(TENSORWELL_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
if(TENSORWELL_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(proto)
add_subdirectory(core)
if(NOT TENSORWELL_CORE_ONLY)
  tensorwell_add_subdirectories(server client/io client/json client/cpp client/formats
                                client/models client/cli)
  include(cmake/Install.cmake)
endif()
add_subdirectory(tests)
