# The Python client's compiled module. It lies beside libtensorwell, where the package looks for it.

if(NOT SKBUILD)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
elseif(SKBUILD_SABI_COMPONENT) # A free-threaded Python has no stable ABI.
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
if(NOT TARGET Python::Module)
  message(STATUS "No headers of Python: its client will do without the compiled module")
  return()
endif()

add_library(tensorwell_python MODULE)
tensorwell_configure_target(tensorwell_python SOURCES *.cc
  PRIVATE Python::Module protobuf::libprotobuf ${CMAKE_DL_LIBS})
target_compile_definitions(tensorwell_python PRIVATE Py_LIMITED_API=0x030A0000)
# It takes only inline functions from Protobuf, and so loads no library.
target_link_options(tensorwell_python PRIVATE LINKER:--as-needed)
set_target_properties(tensorwell_python PROPERTIES
  OUTPUT_NAME _tensorwell_compiled PREFIX "" SUFFIX .abi3.so CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(tensorwell_c tensorwell_python)
if(SKBUILD)
  install(TARGETS tensorwell_python LIBRARY DESTINATION tensorwell/lib)
endif()
