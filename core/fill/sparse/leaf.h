#ifndef TENSORWELL_CORE_FILL_SPARSE_LEAF_H_
#define TENSORWELL_CORE_FILL_SPARSE_LEAF_H_

#include <cstdint>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "core/fill/sparse/draws.h"

namespace tensorwell {

// The most values that share a sum directly, with no further split.
inline constexpr int kLeafSize = 64;

// Writes 1 to kLeafSize values in [0, cap] that have the feasible `sum`. All
// positions have the same distribution. The tuple is exactly uniform where the
// cap cannot bind, and otherwise close to it.
void DrawLeaf(absl::uint128 sum, uint64_t cap, Draws& draws,
              absl::Span<uint64_t> values);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_LEAF_H_
