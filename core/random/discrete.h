// Random integers and flags, one for each element of a block, from its uniform
// number u (see word_source.h). They are exact: nothing is rounded, so there is
// no bias.
#ifndef TENSORWELL_CORE_RANDOM_DISCRETE_H_
#define TENSORWELL_CORE_RANDOM_DISCRETE_H_

#include <cstdint>

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Integers from low to low + span: low + floor((span + 1) * u), modulo 2^64.
void UniformIntegers(const WordSource& words, uint32_t draw, const Block& block,
                     uint64_t low, uint64_t span, uint64_t* out);

// floor((span + 1) * u), with a span for each element. None is above
// `max_span`, which is below 2^63.
void IntegersUpTo(const WordSource& words, uint32_t draw, const Block& block,
                  const uint64_t* spans, uint64_t max_span, uint64_t* out);

// 1 where u < p, else 0, for p in [0, 1].
void BernoulliFlags(const WordSource& words, uint32_t draw, const Block& block,
                    double p, uint8_t* out);

// The same with a p for each element, which may lie outside [0, 1].
void BernoulliFlags(const WordSource& words, uint32_t draw, const Block& block,
                    const double* p, uint8_t* out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_DISCRETE_H_
