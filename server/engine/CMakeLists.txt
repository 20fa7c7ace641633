tensorwell_library(engine SOURCES *.cc handlers/*.cc
  PUBLIC tensorwell::fill Threads::Threads
  PRIVATE tensorwell::check tensorwell::det tensorwell::digest tensorwell::formula
          tensorwell::plan tensorwell::simd tensorwell::stats)
