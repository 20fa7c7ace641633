foreach(parser IN ITEMS manifest shard_index onnx_model gguf_model)
  tensorwell_fuzzer(${parser}_fuzzer SOURCES ${parser}_fuzzer.cc
    PRIVATE tensorwell::models tensorwell::onnx)
endforeach()
tensorwell_fuzzer(name_patterns_fuzzer SOURCES name_patterns_fuzzer.cc PRIVATE tensorwell::plan)
