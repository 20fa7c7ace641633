// Standard exponential and Gumbel values: their quantiles at each element's
// uniform number u (see word_source.h). See docs/spec/distributions.md.
#ifndef TENSORWELL_CORE_RANDOM_EXPONENTIAL_H_
#define TENSORWELL_CORE_RANDOM_EXPONENTIAL_H_

#include <cstdint>

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// -log(1 - u), which is above 0. The relative error is below 1e-6 in a float,
// and below 1e-13 in a double.
void StandardExponentials(const WordSource& words, uint32_t draw,
                          const Block& block, float* out);
void StandardExponentials(const WordSource& words, uint32_t draw,
                          const Block& block, double* out);

// -log(-log(u)). The error is below 1e-6 * max(1, |value|) in a float, and
// 1e-13 times the same in a double.
void StandardGumbels(const WordSource& words, uint32_t draw, const Block& block,
                     float* out);
void StandardGumbels(const WordSource& words, uint32_t draw, const Block& block,
                     double* out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_EXPONENTIAL_H_
