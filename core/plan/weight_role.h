// What a weight is for, judged by the names that frameworks give it.
#ifndef TENSORWELL_CORE_PLAN_WEIGHT_ROLE_H_
#define TENSORWELL_CORE_PLAN_WEIGHT_ROLE_H_

#include "absl/strings/string_view.h"

namespace tensorwell {

enum class WeightRole {
  kScale,  // Neutral at 1: a norm's or quantiser's scale, a running variance.
  kShift,  // Neutral at 0: a bias, a zero point, a running mean.
  kOther,
};

// The bytes of the dummy preset depend on the answers, so they must not change.
WeightRole RoleOf(absl::string_view name, int rank);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_WEIGHT_ROLE_H_
