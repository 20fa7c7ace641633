tensorwell_library(client SOURCES *.cc internal/*.cc remote/*.cc
  PUBLIC tensorwell::tensor absl::time Eigen3::Eigen
  PRIVATE gRPC::grpc++ absl::flat_hash_set absl::random_random tensorwell::json tensorwell::pem)

tensorwell_library(in_process SOURCES in_process/*.cc
  PUBLIC tensorwell::client
  PRIVATE tensorwell::engine)
