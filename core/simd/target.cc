#include "core/simd/target.h"

#include <hwy/targets.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

struct TargetRow {
  SimdTarget target;
  const char* name;
  int64_t highway_bits;
};

// In the order of SimdTarget.
constexpr TargetRow kTargets[] = {
    {SimdTarget::kScalar, "scalar", HWY_SCALAR | HWY_EMU128},
    {SimdTarget::kNeon, "neon", HWY_NEON},
    {SimdTarget::kSse4, "sse4", HWY_SSE4},
    {SimdTarget::kAvx2, "avx2", HWY_AVX2},
    {SimdTarget::kAvx512, "avx512", HWY_AVX3},
};

// The Highway targets that this CPU runs. They are read once, since Highway no
// longer reports those that CapSimdTarget has disabled.
int64_t CpuTargetBits() {
  static const int64_t bits =
      (hwy::SupportedTargets() & HWY_TARGETS) | HWY_SCALAR | HWY_EMU128;
  return bits;
}

std::atomic<SimdTarget>& Active() {
  static std::atomic<SimdTarget> active(SupportedSimdTargets().back());
  return active;
}

}  // namespace

absl::string_view SimdTargetName(SimdTarget target) {
  return kTargets[static_cast<int>(target)].name;
}

std::vector<SimdTarget> SupportedSimdTargets() {
  std::vector<SimdTarget> targets;
  for (const TargetRow& row : kTargets) {
    if ((row.highway_bits & CpuTargetBits()) != 0)
      targets.push_back(row.target);
  }
  return targets;
}

SimdTarget ActiveSimdTarget() {
  return Active().load(std::memory_order_relaxed);
}

void CapSimdTarget(SimdTarget cap) {
  int64_t allowed = 0;
  for (const TargetRow& row : kTargets) {
    if (row.target > cap || (row.highway_bits & CpuTargetBits()) == 0) continue;
    allowed |= row.highway_bits;
    Active().store(row.target);
  }
  hwy::DisableTargets(~allowed);
}

absl::Status CapSimdTargetFromEnvironment() {
  const char* name = std::getenv("TENSORWELL_SIMD");
  if (name == nullptr || *name == '\0') return absl::OkStatus();
  for (const TargetRow& row : kTargets) {
    if (absl::EqualsIgnoreCase(name, row.name)) {
      CapSimdTarget(row.target);
      return absl::OkStatus();
    }
  }
  return Invalid("TENSORWELL_SIMD is ", Quote(name),
                 "; use scalar, sse4, avx2, avx512 or neon");
}

}  // namespace tensorwell
