tensorwell_library(cli SOURCES *.cc fill/*.cc describe/*.cc det/*.cc
  PUBLIC tensorwell::client tensorwell::formats
  PRIVATE tensorwell::in_process CLI11::CLI11 tensorwell::json tensorwell::models
          tensorwell::digest tensorwell::stats)
# The comments of the protos are the help of the flags that are derived from them.
tensorwell_embed_protos(cli tensorwell/v1/plan)
# Optimising CLI11 takes the compiler far longer than it saves any run.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O1)

tensorwell_program(tensorwell SOURCES main/*.cc models/*.cc
  PRIVATE tensorwell::cli tensorwell::simd tensorwell::models tensorwell::json)
add_subdirectory(selftest)
