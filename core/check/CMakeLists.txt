tensorwell_library(check SOURCES *.cc PUBLIC tensorwell::det tensorwell::fill)
