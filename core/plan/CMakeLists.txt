tensorwell_library(plan BY_FOLDER SOURCES *.cc */*.cc
  PUBLIC tensorwell::fill
  PRIVATE absl::flat_hash_map absl::flat_hash_set)
