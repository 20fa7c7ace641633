#ifndef TENSORWELL_CORE_RANDOM_PERMUTATION_H_
#define TENSORWELL_CORE_RANDOM_PERMUTATION_H_

#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// A random bijection on [0, n), in constant space, for n from 1 to 2^63.
class KeyedPermutation {
 public:
  // Past an n of 256, each `number` gives a bijection of its own.
  KeyedPermutation(uint64_t n, const WordSource& words, uint64_t number = 0);

  // Replaces each of at most kBlockSize values below n by its image.
  void Apply(absl::Span<uint64_t> values) const;

  static constexpr int kRounds = 12;

 private:
  // Up to this n the permutation is a shuffled table, since a Feistel network
  // on so few bits makes some orders likelier than others.
  static constexpr uint64_t kMaxShuffled = 256;

  uint64_t n_;
  std::array<uint8_t, kMaxShuffled> shuffled_ = {};
  std::array<uint32_t, 2 * kRounds> keys_ = {};
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_PERMUTATION_H_
