tensorwell_library(base SOURCES base/*.cc
  PUBLIC absl::int128 absl::function_ref absl::span absl::status absl::statusor absl::strings
         absl::str_format
  PRIVATE absl::cord)
set_source_files_properties(base/version.cc PROPERTIES
  COMPILE_DEFINITIONS TENSORWELL_VERSION="${PROJECT_VERSION}")

tensorwell_library(tensor SOURCES tensor/*.cc PUBLIC tensorwell::base tensorwell::proto)

tensorwell_library(digest SOURCES digest/*.cc PUBLIC tensorwell::base OpenSSL::Crypto)

tensorwell_library(pem SOURCES pem/*.cc PRIVATE OpenSSL::Crypto)

tensorwell_library(simd SOURCES simd/*.cc PUBLIC tensorwell::base hwy::hwy)
# Only the targets that TENSORWELL_SIMD can name are compiled on x86.
target_compile_options(tensorwell_simd INTERFACE
  $<BUILD_INTERFACE:-include$<SEMICOLON>core/simd/highway_config.h>)

tensorwell_add_subdirectories(random dense fill det check formula plan stats)
