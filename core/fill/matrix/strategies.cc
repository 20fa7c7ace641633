#include "core/fill/strategy.h"

namespace tensorwell {

absl::Span<const Strategy> MatrixStrategies() { return {}; }

}  // namespace tensorwell
