tensorwell_library(formula SOURCES *.cc operators/*.cc BY_FOLDER
  PUBLIC tensorwell::check absl::inlined_vector
  PRIVATE tensorwell::dense tensorwell::simd absl::flat_hash_map)
# The plain loops between the kernels are worth vectorising too.
target_compile_options(tensorwell_formula PRIVATE $<$<CONFIG:Release>:-ftree-vectorize>)
