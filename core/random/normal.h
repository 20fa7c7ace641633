// Standard normal values: the normal quantile of each element's uniform number
// u (see word_source.h).
#ifndef TENSORWELL_CORE_RANDOM_NORMAL_H_
#define TENSORWELL_CORE_RANDOM_NORMAL_H_

#include <cstdint>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// StandardNormals writes one value for each index of `runs`, which may hold at
// most kBlockSize indices.

// Within 1e-6 * max(1, |z|) of the true quantile z.
void StandardNormals(const WordSource& words, uint32_t draw,
                     absl::Span<const Run> runs, float* out);

// Within 1e-13 * max(1, |z|).
void StandardNormals(const WordSource& words, uint32_t draw,
                     absl::Span<const Run> runs, double* out);

// The quantiles of at most kBlockSize signed tails, as fraction.h defines them.
// `out` must not overlap them.
void NormalsFromSignedTails(absl::Span<const double> tails, double* out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_NORMAL_H_
