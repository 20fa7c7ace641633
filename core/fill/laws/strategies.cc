#include "core/fill/strategy.h"

namespace tensorwell {

absl::Span<const Strategy> LawStrategies() { return {}; }

}  // namespace tensorwell
