// Limits Highway to the targets that core/simd/target.h names. The build puts
// this file ahead of every source that links tensorwell::simd.
#ifndef TENSORWELL_CORE_SIMD_HIGHWAY_CONFIG_H_
#define TENSORWELL_CORE_SIMD_HIGHWAY_CONFIG_H_

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS \
  (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3))
#else
// SVE is left out: its vectors have no fixed size, so they cannot be the class
// members and array elements that the kernels make of them.
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_EMU128 | HWY_NEON))
#endif

// Compiles the portable target even if every CPU of the architecture has a
// better one, so that TENSORWELL_SIMD=scalar always works.
#define HWY_COMPILE_ALL_ATTAINABLE

#endif  // TENSORWELL_CORE_SIMD_HIGHWAY_CONFIG_H_
