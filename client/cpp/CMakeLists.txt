tensorwell_library(client SOURCES *.cc internal/*.cc
  PUBLIC tensorwell::tensor absl::time Eigen3::Eigen
  PRIVATE gRPC::grpc++ absl::flat_hash_set absl::random_random
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

tensorwell_library(in_process SOURCES in_process/*.cc
  PUBLIC tensorwell::client
  PRIVATE tensorwell::server)
