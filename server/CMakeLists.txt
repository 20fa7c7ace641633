find_package(spdlog CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

# The first two libraries know nothing of gRPC, so tests and fuzzers drive them directly.
tensorwell_library(server_flow SOURCES limits.cc flow/*.cc
  PUBLIC tensorwell::base Threads::Threads PRIVATE absl::cord)

tensorwell_library(server_handlers SOURCES handlers/*.cc
  PUBLIC tensorwell::server_flow tensorwell::fill
  PRIVATE tensorwell::det tensorwell::digest tensorwell::plan tensorwell::simd tensorwell::stats)

tensorwell_library(server SOURCES server.cc system/*.cc telemetry/*.cc transport/*.cc
  PUBLIC tensorwell::server_flow tensorwell::grpc
  PRIVATE tensorwell::server_handlers gRPC::grpc++_reflection OpenSSL::SSL
          nlohmann_json::nlohmann_json prometheus-cpp::pull spdlog::spdlog)

tensorwell_program(tensorwell-server SOURCES program/*.cc
  PRIVATE tensorwell::server tensorwell::simd CLI11::CLI11)
# Under this experiment gRPC ignores the listener's bound on a connection's read buffer.
if(gRPC_VERSION VERSION_LESS 1.52)
  target_compile_definitions(tensorwell-server PRIVATE
    TENSORWELL_GRPC_EXPERIMENTS="-tcp_read_chunks")
endif()
