add_library(tensorwell_c SHARED)
add_library(tensorwell::c ALIAS tensorwell_c)
tensorwell_configure_target(tensorwell_c SOURCES *.cc
  PRIVATE tensorwell::engine tensorwell::json tensorwell::simd)
set_target_properties(tensorwell_c PROPERTIES
  OUTPUT_NAME tensorwell EXPORT_NAME c SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map;${CMAKE_CURRENT_SOURCE_DIR}/descriptor_names.ld"
  INTERFACE_COMPILE_FEATURES "")
# It is never unloaded: Protobuf's registry and the handler for fork point into it.
target_link_options(tensorwell_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:--as-needed
  LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/descriptor_names.ld)

# Protobuf keeps one registry per process, and aborts if a file or a message enters it twice. So that
# a program may link its own tensorwell.v1, the library's messages are built as tensorwell.embedded,
# which descriptor_names.cc changes again in each copy that a process loads.
# The macro gives them their usual C++ names, and the linker then leaves out those of tensorwell::proto.
set(renamed ${CMAKE_CURRENT_BINARY_DIR}/proto)
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/tensorwell/v1/*.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protos})
set(names)
foreach(proto IN LISTS protos)
  file(READ ${proto} text)
  string(REGEX REPLACE "(package |import \")tensorwell(.)v1" "\\1tensorwell\\2embedded" text "${text}")
  cmake_path(GET proto STEM name)
  file(CONFIGURE OUTPUT ${renamed}/tensorwell/embedded/${name}.proto CONTENT "@text@" @ONLY)
  list(APPEND names tensorwell/embedded/${name})
endforeach()
add_library(tensorwell_embedded_proto OBJECT)
target_compile_features(tensorwell_embedded_proto PRIVATE cxx_std_20)
target_link_libraries(tensorwell_embedded_proto PRIVATE protobuf::libprotobuf)
tensorwell_generate(tensorwell_embedded_proto cpp ${renamed} ${names})
target_compile_definitions(tensorwell_embedded_proto PRIVATE embedded=v1)
target_compile_options(tensorwell_embedded_proto PRIVATE -fno-lto)
target_sources(tensorwell_c PRIVATE $<TARGET_OBJECTS:tensorwell_embedded_proto>)
