tensorwell_library(random SOURCES *.cc PUBLIC tensorwell::simd PRIVATE OpenSSL::Crypto)
# On x86 GCC leaves long dependency chains one after the other unless asked to interleave them.
set_source_files_properties(math.cc normal.cc PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
