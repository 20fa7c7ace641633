tensorwell_library(formats_fuzzing SOURCES check_file.cc PUBLIC tensorwell::formats)

# One program for each parser, named as ParseFormat names its format.
foreach(format npy npz safetensors gguf pb json csv mtx)
  tensorwell_fuzzer(${format}_fuzzer SOURCES format_fuzzer.cc PRIVATE tensorwell::formats_fuzzing)
  target_compile_definitions(${format}_fuzzer PRIVATE TENSORWELL_FUZZED_FORMAT="${format}")
endforeach()
