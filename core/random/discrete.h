// Exact discrete draws for each element of a block.
#ifndef TENSORWELL_CORE_RANDOM_DISCRETE_H_
#define TENSORWELL_CORE_RANDOM_DISCRETE_H_

#include <cstdint>

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// low + floor((span + 1) * u), modulo 2^64.
void UniformIntegers(const WordSource& words, uint32_t draw, const Block& block,
                     uint64_t low, uint64_t span, uint64_t* out);

// 1 where u < p, else 0, for p in [0, 1].
void BernoulliFlags(const WordSource& words, uint32_t draw, const Block& block,
                    double p, uint8_t* out);

// The same with any p per element.
void BernoulliFlags(const WordSource& words, uint32_t draw, const Block& block,
                    const double* p, uint8_t* out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_DISCRETE_H_
