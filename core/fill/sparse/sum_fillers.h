// Fillers that read a SumTree.
#ifndef TENSORWELL_CORE_FILL_SPARSE_SUM_FILLERS_H_
#define TENSORWELL_CORE_FILL_SPARSE_SUM_FILLERS_H_

#include <cstdint>

#include "absl/numeric/int128.h"
#include "core/fill/filler.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// `size` integers in [min, max] whose sum is `sum`.
struct SumProblem {
  int64_t size;
  absl::int128 sum;
  absl::int128 min;
  absl::int128 max;
};

// Each takes a feasible problem whose elements fit the dtype.

// The integers themselves or, in a float dtype, their products with `grid`. In
// a larger tensor, each run of `size` elements solves the problem anew.
FillerPtr MakeSumFiller(const FillContext& context, const SumProblem& problem,
                        double grid = 1);

// 0, then the running sums of the integers.
FillerPtr MakeRunningSumFiller(const FillContext& context,
                               const SumProblem& problem);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_SUM_FILLERS_H_
