// The uniform number u (see word_source.h) of each element of a block, as a
// double.
#ifndef TENSORWELL_CORE_RANDOM_FRACTION_H_
#define TENSORWELL_CORE_RANDOM_FRACTION_H_

#include <cstdint>

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Writes 2u - 1, from the first 64 bits of u, rounded once.
void CentredFractions(const WordSource& words, uint32_t draw,
                      const Block& block, double* out);

// Writes the signed tail of u: -u if u is below 1/2, and else 1 - u. So 0.1
// gives -0.1, and 0.9 gives 0.1. A double would round a u very near 1 to 1; the
// tail has a relative error below 2^-44 at both ends, and is never 0.
void SignedTails(const WordSource& words, uint32_t draw, const Block& block,
                 double* out);

// Maps each u into a part of [0, 1], as a truncated distribution needs:
// replaces the signed tail of u by that of below + mass * u. `below`, `mass`
// and `above` are the probabilities before, inside and after that part, and sum
// to 1.
void NarrowSignedTails(double below, double mass, double above,
                       absl::Span<double> tails);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_FRACTION_H_
