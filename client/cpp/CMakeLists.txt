# The methods of Client, without a way to any engine.
tensorwell_library(client_base SOURCES *.cc internal/*.cc
  PUBLIC tensorwell::tensor absl::time Eigen3::Eigen
  PRIVATE tensorwell::json)

tensorwell_library(client SOURCES remote/*.cc
  PUBLIC tensorwell::client_base
  PRIVATE gRPC::grpc++ absl::flat_hash_set absl::random_random tensorwell::pem)

tensorwell_library(direct SOURCES in_process/*.cc
  PUBLIC tensorwell::client_base
  PRIVATE tensorwell::engine)

add_library(tensorwell_in_process INTERFACE)
add_library(tensorwell::in_process ALIAS tensorwell_in_process)
set_target_properties(tensorwell_in_process PROPERTIES EXPORT_NAME in_process)
target_link_libraries(tensorwell_in_process INTERFACE tensorwell::direct tensorwell::client)

# Only its header uses GoogleTest, so it works with whichever the user links.
tensorwell_library(gtest SOURCES gtest/*.cc
  PUBLIC tensorwell::direct
  PRIVATE tensorwell::digest tensorwell::json)
