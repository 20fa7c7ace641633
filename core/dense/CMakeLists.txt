tensorwell_library(dense SOURCES *.cc PUBLIC tensorwell::base PRIVATE tensorwell::simd)

# Eigen picks its instructions at compile time, so its product is built once per instruction set.
# The copies share the names of their template instances, of which the linker would keep one for
# all. So each copy loses its section groups, and all its symbols but one become local.
function(tensorwell_add_product name)
  set(target tensorwell_product_${name})
  add_library(${target} OBJECT)
  tensorwell_configure_target(${target} SOURCES eigen/product.cc PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE TENSORWELL_PRODUCT=${target} EIGEN_NO_IO)
  target_compile_options(${target} PRIVATE ${ARGN} -fno-lto
                         $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique -Wno-maybe-uninitialized>)
  add_custom_command(OUTPUT ${target}.o
    COMMAND ${CMAKE_OBJCOPY} --remove-section=.group --keep-global-symbol=${target}
            $<TARGET_OBJECTS:${target}> ${target}.o
    DEPENDS ${target} $<TARGET_OBJECTS:${target}> VERBATIM)
  target_sources(tensorwell_dense PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.o)
endfunction()

tensorwell_add_product(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  tensorwell_add_product(avx2 -mavx2 -mfma)
  tensorwell_add_product(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
endif()
