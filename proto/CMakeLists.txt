# tensorwell::proto holds the messages and needs no gRPC; tensorwell::grpc adds the service.

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS tensorwell/v1/*.proto)

# Compiles the named protos with protoc's `generator` (cpp or grpc) into `target`.
function(tensorwell_generate target generator suffix)
  set(plugin)
  if(generator STREQUAL "grpc")
    set(plugin --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  foreach(name IN LISTS ARGN)
    set(stem ${generated}/tensorwell/v1/${name}.${suffix})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${plugin}
              --${generator}_out=${generated} tensorwell/v1/${name}.proto
      DEPENDS ${protos}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cc)
  endforeach()
  target_compile_options(${target} PRIVATE -w)
endfunction()

tensorwell_library(proto SOURCES *.cc PUBLIC protobuf::libprotobuf)
target_include_directories(tensorwell_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
list(TRANSFORM protos REPLACE ".*/(.*)\\.proto" "\\1" OUTPUT_VARIABLE names)
tensorwell_generate(tensorwell_proto cpp pb ${names})

if(NOT TENSORWELL_CORE_ONLY)
  tensorwell_library(grpc SOURCES *.cc PUBLIC tensorwell::proto gRPC::grpc++)
  tensorwell_generate(tensorwell_grpc grpc grpc.pb service)
endif()
