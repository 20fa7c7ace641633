tensorwell_library(plan SOURCES *.cc
  PUBLIC tensorwell::fill
  PRIVATE absl::flat_hash_map absl::flat_hash_set)
