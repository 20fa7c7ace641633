tensorwell_library(fill SOURCES *.cc */*.cc
  PUBLIC tensorwell::random tensorwell::tensor)
