#include "core/fill/strategy.h"

namespace tensorwell {

absl::Span<const Strategy> DistributionStrategies() { return {}; }

}  // namespace tensorwell
