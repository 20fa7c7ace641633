// Exact arithmetic on one uniform number u (see word_source.h). These functions
// read one word after another until the rest cannot change the result. They are
// slow, and serve the few elements that a kernel cannot decide.
#ifndef TENSORWELL_CORE_RANDOM_EXACT_H_
#define TENSORWELL_CORE_RANDOM_EXACT_H_

#include <cstdint>

#include "absl/numeric/int128.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The u of one draw and index, whose words are made on demand.
struct Fraction {
  const WordSource& words;
  uint32_t draw;
  int64_t index;

  uint32_t Word(uint32_t plane) const { return words.Word(draw, plane, index); }
};

// u ends after this many words. Their 1088 bits reach past the smallest double,
// 2^-1074.
inline constexpr uint32_t kMaxPlanes = 34;

// floor(n * u), for n up to 2^95.
absl::uint128 ScaleExactly(absl::uint128 n, const Fraction& u);

// u < p. False for NaN.
bool IsBelow(const Fraction& u, double p);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_EXACT_H_
