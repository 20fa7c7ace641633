# Libraries that more than one folder uses. The others are found where they are linked.

if(SKBUILD)
  # The Python environment on PATH may hold a Protobuf or an Abseil for its own packages, which
  # would be mixed with the system's other libraries. CMAKE_PREFIX_PATH still counts.
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
endif()

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL MODULE REQUIRED)

# Debian 12's Protobuf ships no CMake package; newer ones need theirs for their Abseil links.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()

if(NOT TENSORWELL_CORE_ONLY)
  find_package(gRPC CONFIG REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
endif()
