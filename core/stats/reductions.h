// Sums and extremes of doubles that come out the same on every SIMD target.
#ifndef TENSORWELL_CORE_STATS_REDUCTIONS_H_
#define TENSORWELL_CORE_STATS_REDUCTIONS_H_

#include "absl/types/span.h"

namespace tensorwell {

struct Extremes {
  bool all_finite;
  // Of no use unless all are finite. A zero may have either sign.
  double min;
  double max;
};

// `values` is not empty.
Extremes FindExtremes(absl::Span<const double> values);

struct Deviations {
  double sum;
  double sum_of_squares;
};

// Of value * scale - center, over `values`.
Deviations SumDeviations(absl::Span<const double> values, double scale,
                         double center);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_STATS_REDUCTIONS_H_
