find_package(spdlog CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

tensorwell_library(server SOURCES server.cc telemetry/*.cc transport/*.cc
  PUBLIC tensorwell::engine tensorwell::grpc
  PRIVATE tensorwell::pem OpenSSL::Crypto nlohmann_json::nlohmann_json
          prometheus-cpp::pull spdlog::spdlog_header_only)
set(standard ${CMAKE_CURRENT_SOURCE_DIR}/standard)
set(reflection grpc/reflection/v1/reflection grpc/reflection/v1alpha/reflection)
tensorwell_generate(tensorwell_server cpp ${standard} ${reflection})
tensorwell_generate(tensorwell_server grpc ${standard} ${reflection})
tensorwell_embed_protos(server tensorwell/v1/service grpc/health/v1/health ${reflection})

tensorwell_program(tensorwell-server SOURCES program/*.cc
  PRIVATE tensorwell::server tensorwell::simd CLI11::CLI11)
# Optimising CLI11 takes the compiler far longer than it saves any run.
target_compile_options(tensorwell-server PRIVATE -Og)
# Under this experiment gRPC ignores the listener's bound on a connection's read buffer.
if(gRPC_VERSION VERSION_LESS 1.52)
  target_compile_definitions(tensorwell-server PRIVATE
    TENSORWELL_GRPC_EXPERIMENTS="-tcp_read_chunks")
endif()
