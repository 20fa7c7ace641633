// Standard normal values from words: the quantile at u.
#ifndef TENSORWELL_CORE_RANDOM_NORMAL_H_
#define TENSORWELL_CORE_RANDOM_NORMAL_H_

#include <cstdint>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Each writes one value per index of `runs`, which hold at most kBlockSize.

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
