tensorwell_library(fill BY_FOLDER SOURCES *.cc */*.cc
  PUBLIC tensorwell::random tensorwell::tensor)
