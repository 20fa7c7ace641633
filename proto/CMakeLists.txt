# tensorwell::proto holds the messages and needs no gRPC; tensorwell::grpc adds the service.

file(GLOB protos CONFIGURE_DEPENDS tensorwell/v1/*.proto)

# Compiles ROOT/NAME.proto, for each name after `root`, into `target`. `generator` is protoc's:
# cpp or grpc.
function(tensorwell_generate target generator root)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  file(GLOB_RECURSE imports ${root}/*.proto)
  set(suffix pb)
  set(plugin)
  if(generator STREQUAL "grpc")
    set(suffix grpc.pb)
    set(plugin --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  foreach(name IN LISTS ARGN)
    set(stem ${generated}/${name}.${suffix})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc -I ${root} ${plugin} --${generator}_out=${generated} ${name}.proto
      DEPENDS ${imports}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cc)
    set_source_files_properties(${stem}.cc PROPERTIES COMPILE_OPTIONS -w)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
endfunction()

# Gives tensorwell_PART the function tensorwell::PART::CommentedProtos(): the descriptors of each
# NAME.proto after `part`, with the comments that compiled messages lack.
function(tensorwell_embed_protos part)
  set(roots ${PROJECT_SOURCE_DIR}/proto ${PROJECT_SOURCE_DIR}/server/standard)
  list(TRANSFORM roots APPEND /*.proto OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE imports ${patterns})
  list(TRANSFORM roots PREPEND -I)
  list(TRANSFORM ARGN APPEND .proto OUTPUT_VARIABLE names)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/commented_protos)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedProtos.cmake)
  add_custom_command(
    OUTPUT ${stem}.cc
    COMMAND protobuf::protoc ${roots} --include_imports --include_source_info
            --descriptor_set_out=${stem}.pb ${names}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${stem}.pb -DOUTPUT=${stem}.cc -DNAMESPACE=tensorwell::${part}
            -P ${script}
    DEPENDS ${imports} ${script}
    VERBATIM)
  target_sources(tensorwell_${part} PRIVATE ${stem}.cc)
endfunction()

tensorwell_library(proto SOURCES *.cc PUBLIC protobuf::libprotobuf)
list(TRANSFORM protos REPLACE ".*/(.*)\\.proto" "tensorwell/v1/\\1" OUTPUT_VARIABLE names)
tensorwell_generate(tensorwell_proto cpp ${CMAKE_CURRENT_SOURCE_DIR} ${names})

if(NOT TENSORWELL_CORE_ONLY)
  tensorwell_library(grpc SOURCES *.cc PUBLIC tensorwell::proto gRPC::grpc++)
  tensorwell_generate(tensorwell_grpc grpc ${CMAKE_CURRENT_SOURCE_DIR} tensorwell/v1/service)
  # The server runs only the service's constructor from here, and the rest is slow to optimise.
  target_compile_options(tensorwell_grpc PRIVATE -O0)
endif()
