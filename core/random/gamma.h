// The gamma distribution, and the two that are made of it. They come from a
// rejection loop in which every attempt has draws of its own (see
// word_source.h), so an element still depends on its index alone.
// docs/spec/distributions.md defines the bits.
#ifndef TENSORWELL_CORE_RANDOM_GAMMA_H_
#define TENSORWELL_CORE_RANDOM_GAMMA_H_

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The range of `alpha`, `beta` and `df`. Within it no step overflows by itself.
inline constexpr double kLeastShape = 1e-300;
inline constexpr double kMostShape = 1e300;

// Each writes one value for each element of the block. An overflow becomes the
// largest double of its sign.

// For a finite `scale` above 0.
void GammaValues(const WordSource& words, const Block& block, double alpha,
                 double scale, double* out);

void BetaValues(const WordSource& words, const Block& block, double alpha,
                double beta, double* out);

void StudentValues(const WordSource& words, const Block& block, double df,
                   double* out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_GAMMA_H_
