#ifndef TENSORWELL_CORE_BASE_FLOAT_ENVIRONMENT_H_
#define TENSORWELL_CORE_BASE_FLOAT_ENVIRONMENT_H_

#include <cfenv>

namespace tensorwell {

// While it lives, this thread rounds to nearest even and keeps subnormals,
// whatever its caller has set. Every entry point of core that computes has one.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    fegetmode(&saved_);
    fesetmode(FE_DFL_MODE);
  }
  ~DefaultFloatEnvironment() { fesetmode(&saved_); }

  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  // The control bits alone: the whole environment takes ten times as long.
  femode_t saved_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_FLOAT_ENVIRONMENT_H_
