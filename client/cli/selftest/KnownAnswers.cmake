# Makes tensorwell::known_answers, for the command and for the test that needs only core.

if(TARGET tensorwell_known_answers)
  return()
endif()

set(known_answers ${CMAKE_CURRENT_LIST_DIR}/known_answers)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${known_answers}.json)
file(READ ${known_answers}.json json)
file(CONFIGURE OUTPUT known_answers.inc CONTENT "R\"json(@json@)json\"\n" @ONLY)

tensorwell_library(known_answers SOURCES ${known_answers}.cc
  PUBLIC tensorwell::proto absl::statusor
  PRIVATE absl::strings OpenSSL::Crypto)
target_include_directories(tensorwell_known_answers PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
