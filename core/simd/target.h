// Which instruction set the kernels use. Results never depend on it, except for
// the last bits of an inexact determinant.
#ifndef TENSORWELL_CORE_SIMD_TARGET_H_
#define TENSORWELL_CORE_SIMD_TARGET_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// On each architecture, from worst to best.
enum class SimdTarget { kScalar, kNeon, kSse4, kAvx2, kAvx512 };

// "scalar", "neon", "sse4", "avx2" or "avx512".
absl::string_view SimdTargetName(SimdTarget target);

// The targets that this CPU runs, from worst to best.
std::vector<SimdTarget> SupportedSimdTargets();

// The target that HWY_DYNAMIC_DISPATCH picks: the best one under the cap.
SimdTarget ActiveSimdTarget();

// Rules out targets better than `cap`. No kernel may be running.
void CapSimdTarget(SimdTarget cap);

// Applies TENSORWELL_SIMD, if it is set. Programs call this once, at start.
absl::Status CapSimdTargetFromEnvironment();

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_SIMD_TARGET_H_
