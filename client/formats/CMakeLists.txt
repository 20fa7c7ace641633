find_package(ONNX CONFIG REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)

# Newer releases of ONNX put their targets in a namespace.
add_library(tensorwell_onnx INTERFACE)
add_library(tensorwell::onnx ALIAS tensorwell_onnx)
target_link_libraries(tensorwell_onnx INTERFACE
  $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)

tensorwell_library(formats SOURCES *.cc text/*.cc
  PUBLIC tensorwell::io tensorwell::tensor
  PRIVATE absl::flat_hash_map absl::flat_hash_set tensorwell::json tensorwell::onnx PkgConfig::RE2)
