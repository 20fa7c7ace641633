include(KnownAnswers.cmake)

target_sources(tensorwell PRIVATE selftest.cc)
target_link_libraries(tensorwell PRIVATE tensorwell::known_answers)
