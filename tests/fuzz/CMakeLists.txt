# tensorwell_fuzzer(name SOURCES ... PRIVATE ...) makes the libFuzzer program bin/name.
function(tensorwell_fuzzer name)
  tensorwell_program(${name} ${ARGN})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endfunction()

tensorwell_add_subdirectories(server formats models)
