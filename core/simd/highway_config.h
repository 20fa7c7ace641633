// Limits Highway to the targets that core/simd/target.h names. The build puts
// this file ahead of every source that links tensorwell::simd.
#ifndef TENSORWELL_CORE_SIMD_HIGHWAY_CONFIG_H_
#define TENSORWELL_CORE_SIMD_HIGHWAY_CONFIG_H_

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS \
  (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3))
#else
// Arm's scalable vectors cannot be members or array elements.
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_EMU128 | HWY_NEON))
#endif

// Keeps the portable target even where the baseline is a better one.
#define HWY_COMPILE_ALL_ATTAINABLE

#endif  // TENSORWELL_CORE_SIMD_HIGHWAY_CONFIG_H_
