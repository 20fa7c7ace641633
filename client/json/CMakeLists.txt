tensorwell_library(json SOURCES *.cc
  PUBLIC tensorwell::base $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
