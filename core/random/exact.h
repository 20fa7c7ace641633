// Decisions on the whole fraction u, which read as many planes as they need.
#ifndef TENSORWELL_CORE_RANDOM_EXACT_H_
#define TENSORWELL_CORE_RANDOM_EXACT_H_

#include <cstdint>

#include "absl/numeric/int128.h"
#include "core/random/word_source.h"

namespace tensorwell {

// One u: the planes of `words` at a draw and an index.
struct Fraction {
  const WordSource& words;
  uint32_t draw;
  int64_t index;

  uint32_t Word(uint32_t plane) const { return words.Word(draw, plane, index); }
};

// No decision reads more planes than this: u is taken to end there. It is
// enough to compare u with any double.
inline constexpr uint32_t kMaxPlanes = 34;

// floor(n * u), for n up to 2^95.
absl::uint128 ScaleExactly(absl::uint128 n, const Fraction& u);

// u < p. False for NaN.
bool IsBelow(const Fraction& u, double p);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_EXACT_H_
