#ifndef TENSORWELL_TESTS_SUPPORT_ODD_FLOAT_ENVIRONMENT_H_
#define TENSORWELL_TESTS_SUPPORT_ODD_FLOAT_ENVIRONMENT_H_

#include <cfenv>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "core/base/float_environment.h"

namespace tensorwell {

// While it lives, this thread rounds upward and, on x86, takes subnormals for
// 0.
class OddFloatEnvironment {
 public:
  OddFloatEnvironment() {
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush to zero; denormals are zero.
#endif
  }

 private:
  const DefaultFloatEnvironment restore_at_end_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SUPPORT_ODD_FLOAT_ENVIRONMENT_H_
