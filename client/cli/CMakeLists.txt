# The comments of the protos are the help of the flags that are derived from them.
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/descriptors)
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/tensorwell/v1/*.proto)
add_custom_command(
  OUTPUT ${descriptors}.cc
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --include_imports --include_source_info
          --descriptor_set_out=${descriptors}.pb tensorwell/v1/plan.proto
  COMMAND ${CMAKE_COMMAND} -DINPUT=${descriptors}.pb -DOUTPUT=${descriptors}.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedDescriptors.cmake
  DEPENDS ${protos} EmbedDescriptors.cmake
  VERBATIM)

tensorwell_library(cli SOURCES *.cc fill/*.cc det/*.cc
  PUBLIC tensorwell::client tensorwell::formats
  PRIVATE tensorwell::in_process CLI11::CLI11 tensorwell::json)
target_sources(tensorwell_cli PRIVATE ${descriptors}.cc)
# Optimising CLI11 takes the compiler far longer than it saves any run.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O1)

tensorwell_program(tensorwell SOURCES main/*.cc models/*.cc
  PRIVATE tensorwell::cli tensorwell::simd tensorwell::models)
add_subdirectory(selftest)
