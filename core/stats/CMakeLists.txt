tensorwell_library(stats SOURCES *.cc PUBLIC tensorwell::tensor PRIVATE tensorwell::simd)
