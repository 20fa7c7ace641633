tensorwell_library(models SOURCES *.cc gguf/*.cc onnx/*.cc onnx/formula/*.cc BY_FOLDER
  PUBLIC tensorwell::client tensorwell::formats
  PRIVATE absl::flat_hash_map absl::flat_hash_set tensorwell::json
          tensorwell::digest tensorwell::plan tensorwell::onnx Threads::Threads)
