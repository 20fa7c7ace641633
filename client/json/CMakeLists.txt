tensorwell_library(json SOURCES *.cc
  PUBLIC tensorwell::tensor $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
