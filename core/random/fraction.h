// The fraction u of each element of a block, as a double.
#ifndef TENSORWELL_CORE_RANDOM_FRACTION_H_
#define TENSORWELL_CORE_RANDOM_FRACTION_H_

#include <cstdint>

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// 2u - 1 from two planes, rounded.
void CentredFractions(const WordSource& words, uint32_t draw,
                      const Block& block, double* out);

// -u below 1/2 and else 1 - u, within 2^-44 of its own size however small it
// is. Never 0.
void SignedTails(const WordSource& words, uint32_t draw, const Block& block,
                 double* out);

// Replaces the signed tail of each u by that of below + mass * u, where
// `below`, `mass` and `above` sum to 1.
void NarrowSignedTails(double below, double mass, double above,
                       absl::Span<double> tails);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_FRACTION_H_
