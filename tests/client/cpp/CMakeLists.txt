tensorwell_test(client_test SOURCES *_test.cc PRIVATE tensorwell::in_process tensorwell::grpc)

tensorwell_test(fixture_test SOURCES gtest/*_test.cc PRIVATE tensorwell::gtest)
add_test(NAME fixture_links_no_grpc COMMAND ldd $<TARGET_FILE:fixture_test>)
set_tests_properties(fixture_links_no_grpc PROPERTIES FAIL_REGULAR_EXPRESSION "libgrpc|libgpr")

# Makes a header of the first C++ example of a page of the manual, or of the first that starts with
# the pattern after `header`.
function(tensorwell_example_header name header)
  set(page ${PROJECT_SOURCE_DIR}/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} text)
  string(REGEX MATCH "```cpp\n(${ARGN}[^`]*)```" _ "${text}")
  file(CONFIGURE OUTPUT ${header} CONTENT "${CMAKE_MATCH_1}" @ONLY)
endfunction()
tensorwell_example_header(README.md readme_example.h)
tensorwell_example_header(docs/guide/googletest.md fixture_example.h)
tensorwell_example_header(docs/guide/googletest.md fused_kernel_example.h "#include [^\n]*matchers")
tensorwell_example_header(docs/guide/kernels.md matcher_example.h)
target_include_directories(fixture_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The first example of docs/cpp.md is a program. The others run inside it, before its last lines.
set(page ${PROJECT_SOURCE_DIR}/docs/cpp.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```cpp\n([^`]*)```(.*)" _ "${text}")
set(program "${CMAKE_MATCH_1}")
set(rest "${CMAKE_MATCH_2}")
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  string(REPLACE "  return " "{\n${CMAKE_MATCH_1}}\n  return " program "${program}")
  set(rest "${CMAKE_MATCH_2}")
endwhile()
file(CONFIGURE OUTPUT docs_example.cc CONTENT "${program}" @ONLY)
add_executable(docs_example ${CMAKE_CURRENT_BINARY_DIR}/docs_example.cc)
target_link_libraries(docs_example PRIVATE tensorwell::in_process)
set_target_properties(docs_example PROPERTIES
  UNITY_BUILD OFF COMPILE_OPTIONS -O0 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
add_test(NAME docs_example COMMAND docs_example)
