// The distributions that split a sum. Each is exact up to rounding, and takes
// time that grows at most with log log of its parameters. See
// docs/spec/sparse.md.
#ifndef TENSORWELL_CORE_FILL_SPARSE_VARIATES_H_
#define TENSORWELL_CORE_FILL_SPARSE_VARIATES_H_

#include "absl/numeric/int128.h"
#include "core/fill/sparse/draws.h"

namespace tensorwell {

// Rounds the same way everywhere, which a cast from 128 bits does not.
inline double ToReal(absl::uint128 n) {
  return static_cast<double>(absl::Uint128High64(n)) * 0x1p64 +
         static_cast<double>(absl::Uint128Low64(n));
}

// For shapes of 1 or more.
double DrawBeta(double a, double b, Draws& draws);

// The successes in `n` trials, for `p` in [0, 1].
absl::uint128 DrawBinomial(absl::uint128 n, double p, Draws& draws);

// How many of `picks` items, taken without replacement from two heaps that hold
// at least that many together, come from the left one.
absl::uint128 DrawHypergeometric(absl::uint128 left, absl::uint128 right,
                                 absl::uint128 picks, Draws& draws);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_VARIATES_H_
