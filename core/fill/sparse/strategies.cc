#include "core/fill/strategy.h"

namespace tensorwell {

absl::Span<const Strategy> SparseStrategies() { return {}; }

}  // namespace tensorwell
