#ifndef TENSORWELL_TESTS_SUPPORT_EVERY_TARGET_H_
#define TENSORWELL_TESTS_SUPPORT_EVERY_TARGET_H_

#include <gtest/gtest.h>

#include <string>

#include "core/simd/target.h"

namespace tensorwell {

// Runs `body` once per SIMD target of this CPU, and leaves the best one active.
template <typename Body>
void OnEveryTarget(Body body) {
  for (const SimdTarget target : SupportedSimdTargets()) {
    SCOPED_TRACE(std::string(SimdTargetName(target)));
    CapSimdTarget(target);
    body();
  }
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SUPPORT_EVERY_TARGET_H_
