tensorwell_library(fill BY_FOLDER SOURCES *.cc */*.cc
  PUBLIC tensorwell::dense tensorwell::random tensorwell::tensor)
