add_library(tensorwell_c SHARED)
add_library(tensorwell::c ALIAS tensorwell_c)
tensorwell_configure_target(tensorwell_c SOURCES *.cc PRIVATE tensorwell::engine tensorwell::simd)
set_target_properties(tensorwell_c PROPERTIES
  OUTPUT_NAME tensorwell EXPORT_NAME c SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  INTERFACE_COMPILE_FEATURES "")
# It is never unloaded: Protobuf's registry and the handler for fork point into it.
target_link_options(tensorwell_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:--as-needed)
