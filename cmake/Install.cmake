# What `cmake --install` and CPack deliver: the programs, the protos and the CMake package.

add_custom_target(tensorwell_installable)
add_dependencies(tensorwell_installable tensorwell tensorwell-server tensorwell_c tensorwell_gtest)

option(TENSORWELL_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT TENSORWELL_INSTALL)
  return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tensorwell)
set(data_dir ${CMAKE_INSTALL_DATADIR}/tensorwell)
# Headers include each other from the repository's root, whose folder names are too common to
# stand directly in a shared include folder.
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/tensorwell)

# Adds `target`, and those of our libraries that it links, to the export set `component`, unless
# an earlier call has exported them.
function(tensorwell_export component target)
  get_target_property(exported ${target} TENSORWELL_EXPORTED)
  if(exported)
    return()
  endif()
  set_target_properties(${target} PROPERTIES TENSORWELL_EXPORTED ON)
  install(TARGETS ${target} EXPORT tensorwell-${component} COMPONENT development
          INCLUDES DESTINATION ${header_dir})
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  string(REPLACE "tensorwell::" "tensorwell_" links "${links}")
  string(REGEX MATCHALL "tensorwell_[a-z0-9_]+" libraries "${links}")
  foreach(library IN LISTS libraries)
    if(TARGET ${library})
      tensorwell_export(${component} ${library})
    endif()
  endforeach()
endfunction()

# The programs keep finding libraries outside the system's folders, such as conda-forge's.
set_target_properties(tensorwell tensorwell-server tensorwell_c PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tensorwell tensorwell-server COMPONENT programs)

foreach(component client_base client direct in_process gtest)
  tensorwell_export(${component} tensorwell_${component})
  install(EXPORT tensorwell-${component} NAMESPACE tensorwell:: DESTINATION ${package_dir}
          COMPONENT development)
endforeach()

install(TARGETS tensorwell_c EXPORT tensorwell-c COMPONENT development
        INCLUDES DESTINATION ${header_dir})
install(EXPORT tensorwell-c NAMESPACE tensorwell:: DESTINATION ${package_dir} COMPONENT development)
install(FILES client/c/tensorwell.h DESTINATION ${header_dir}/client/c COMPONENT development)

# Its paths start from its own place, since --prefix may choose another prefix.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pc_dir}
           OUTPUT_VARIABLE include_dir_from_pc)
configure_file(cmake/tensorwell.pc.in tensorwell.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tensorwell.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)

install(DIRECTORY client/cpp DESTINATION ${header_dir}/client COMPONENT development
        FILES_MATCHING PATTERN *.h PATTERN internal EXCLUDE PATTERN remote EXCLUDE)
install(FILES core/base/status.h DESTINATION ${header_dir}/core/base COMPONENT development)
install(FILES core/tensor/dtype.h core/tensor/selection.h core/tensor/shape.h
        DESTINATION ${header_dir}/core/tensor COMPONENT development)
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/tensorwell DESTINATION ${header_dir}
        COMPONENT development FILES_MATCHING PATTERN *.pb.h PATTERN *.grpc.pb.h EXCLUDE)

install(DIRECTORY proto DESTINATION ${data_dir} COMPONENT protos FILES_MATCHING PATTERN *.proto)
install(FILES client/python/tensorwell/api.binpb DESTINATION ${data_dir} COMPONENT protos)
install(DIRECTORY docs/ TYPE DOC COMPONENT documentation)

include(CMakePackageConfigHelpers)
# The libraries link only with the Protobuf that generated them, so find it the same way.
if(Protobuf_DIR)
  set(protobuf_mode CONFIG)
else()
  set(protobuf_mode MODULE)
endif()
configure_package_config_file(cmake/tensorwell-config.cmake.in tensorwell-config.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS data_dir)
write_basic_package_version_file(tensorwell-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tensorwell-config.cmake
              ${PROJECT_BINARY_DIR}/tensorwell-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tensorwell project" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "The server, the command-line client, the protos and the C++ client libraries.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only find_package needs these; the programs run without them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    libabsl-dev libeigen3-dev libflint-dev libgrpc++-dev libhwy-dev libprotobuf-dev libssl-dev
    protobuf-compiler-grpc)
list(JOIN CPACK_DEBIAN_PACKAGE_RECOMMENDS ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
include(CPack)
