tensorwell_library(formula SOURCES *.cc operators/*.cc BY_FOLDER
  PUBLIC tensorwell::check absl::inlined_vector
  PRIVATE tensorwell::dense tensorwell::simd absl::flat_hash_map)
