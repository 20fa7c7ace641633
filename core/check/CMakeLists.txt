tensorwell_library(check SOURCES *.cc PUBLIC tensorwell::fill)
