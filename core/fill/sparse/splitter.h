#ifndef TENSORWELL_CORE_FILL_SPARSE_SPLITTER_H_
#define TENSORWELL_CORE_FILL_SPARSE_SPLITTER_H_

#include <array>
#include <cstdint>

#include "absl/numeric/int128.h"
#include "core/fill/sparse/draws.h"

namespace tensorwell {

// Splits a sum between two groups of values in [0, cap].
//
// Under the uniform distribution over tuples, one group's share is
// beta-binomial if the cap cannot bind and hypergeometric if the cap is 1. Both
// are Polya urns, and in between this uses the urn that has the right mean and
// variance.
class Splitter {
 public:
  explicit Splitter(uint64_t cap);

  // The share of the `left` values, which always leaves both groups feasible.
  absl::uint128 Split(uint64_t left, uint64_t right, absl::uint128 sum,
                      Draws& draws) const;

 private:
  // The distribution of one value among many: geometric, cut off at the cap.
  struct Marginal {
    double mean;
    // (variance - mean) / mean^2: 1 with no cap, and -1 with a cap of 1.
    double dispersion;
  };

  double DispersionAt(double mean) const;

  uint64_t cap_;
  std::array<Marginal, 65> marginals_;  // By falling mean, from cap / 2.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_SPLITTER_H_
