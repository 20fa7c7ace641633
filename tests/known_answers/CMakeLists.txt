include(${PROJECT_SOURCE_DIR}/client/cli/selftest/KnownAnswers.cmake)

tensorwell_test(known_answers_test SOURCES *.cc
  PRIVATE tensorwell::fill tensorwell::known_answers)

# For scripts/proofs/normal_accuracy.py.
foreach(probe float32_normal_sweep float64_normal_at)
  tensorwell_program(${probe} SOURCES probes/${probe}.cc PRIVATE tensorwell::random)
  set_target_properties(${probe} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
endforeach()
