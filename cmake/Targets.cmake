# The ways this project declares a target. SOURCES are glob patterns, relative to the caller.

# Library headers take most of the compiler's time, so `sources` are compiled as one unit, and their
# private names must differ. With `by_folder` there is a unit for each folder. A file that includes
# itself once per SIMD target stands alone.
function(tensorwell_group_sources target sources by_folder)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  foreach(source IN LISTS sources)
    file(STRINGS ${source} per_target REGEX "hwy/foreach_target.h")
    if(NOT per_target)
      set(group all)
      if(by_folder)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(GET folder FILENAME group)
      endif()
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

file(GLOB_RECURSE bordered CONFIGURE_DEPENDS
     core/*.h core/*.cc server/*.h server/*.cc client/*.h client/*.cc)
add_custom_command(OUTPUT borders.checked
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_LIST_DIR}/Borders.cmake
  COMMAND ${CMAKE_COMMAND} -E touch borders.checked
  DEPENDS ${bordered} ${CMAKE_CURRENT_LIST_DIR}/Borders.cmake
  COMMENT "Checking what each folder includes" VERBATIM)
add_custom_target(tensorwell_borders DEPENDS borders.checked)

function(tensorwell_configure_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "BY_FOLDER" "" "SOURCES;PUBLIC;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  target_sources(${target} PRIVATE ${sources})
  tensorwell_group_sources(${target} "${sources}" ${arg_BY_FOLDER})
  add_dependencies(${target} tensorwell_borders)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  # A spec's bytes depend on every operation being rounded by itself.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra
                         $<$<BOOL:${TENSORWELL_WERROR}>:-Werror>)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# tensorwell_library(name SOURCES ... PUBLIC ... PRIVATE ...) makes tensorwell::name.
function(tensorwell_library name)
  add_library(tensorwell_${name} STATIC)
  add_library(tensorwell::${name} ALIAS tensorwell_${name})
  set_target_properties(tensorwell_${name} PROPERTIES EXPORT_NAME ${name})
  tensorwell_configure_target(tensorwell_${name} ${ARGN})
endfunction()

# tensorwell_program(name SOURCES ... PRIVATE ...) makes bin/name.
function(tensorwell_program name)
  add_executable(${name})
  tensorwell_configure_target(${name} ${ARGN})
endfunction()

# tensorwell_test(name SOURCES ... PRIVATE ...) makes a GoogleTest program that CTest runs.
function(tensorwell_test name)
  if(NOT TENSORWELL_BUILD_TESTS)
    return()
  endif()
  tensorwell_program(${name} BY_FOLDER ${ARGN})
  target_link_libraries(${name} PRIVATE tensorwell::test_support GTest::gmock_main)
  # Test bodies are large and run once: optimising them costs more than it saves.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

function(tensorwell_add_subdirectories)
  foreach(folder IN LISTS ARGN)
    add_subdirectory(${folder})
  endforeach()
endfunction()
