tensorwell_library(io SOURCES *.cc PUBLIC tensorwell::base PRIVATE Threads::Threads)
