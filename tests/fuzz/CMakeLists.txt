# tensorwell_fuzzer(name SOURCES ... PRIVATE ...) makes the libFuzzer program bin/name. Only Clang
# has libFuzzer; other compilers just check that the sources compile.
function(tensorwell_fuzzer name)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    tensorwell_program(${name} ${ARGN})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT)
    tensorwell_configure_target(${name} ${ARGN})
  endif()
endfunction()

tensorwell_add_subdirectories(server formats models)
