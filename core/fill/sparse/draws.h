#ifndef TENSORWELL_CORE_FILL_SPARSE_DRAWS_H_
#define TENSORWELL_CORE_FILL_SPARSE_DRAWS_H_

#include <cstdint>

#include "absl/base/attributes.h"
#include "absl/numeric/int128.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Uniform numbers from one keystream, read from its start. Every call moves on,
// so two calls never share an expression: their order would be the compiler's.
class Draws {
 public:
  // The halves of `id` are the keystream's draw and plane.
  Draws(const WordSource& words, uint64_t id) : words_(words), id_(id) {}

  // An integer in [0, max], without bias.
  ABSL_ATTRIBUTE_ALWAYS_INLINE uint64_t UpTo(uint64_t max) {
    if (max < kOneWordLimit) return Below<uint32_t, uint64_t>(max + 1);
    if (max == UINT64_MAX) return Next<uint64_t>();
    return Below<uint64_t, absl::uint128>(max + 1);
  }

  absl::uint128 UpTo(absl::uint128 max) {
    const uint64_t max_high = absl::Uint128High64(max);
    if (max_high == 0) return UpTo(absl::Uint128Low64(max));
    while (true) {
      const uint64_t high = UpTo(max_high);
      const absl::uint128 value = absl::MakeUint128(high, Next<uint64_t>());
      if (value <= max) return value;
    }
  }

  // A real number strictly between 0 and 1.
  double Unit() {
    return (static_cast<double>(Next<uint64_t>() >> 12) + 0.5) * 0x1p-52;
  }

 private:
  // Below this, one word is seldom rejected.
  static constexpr uint64_t kOneWordLimit = uint64_t{1} << 26;
  static constexpr int kBufferSize = 64;

  template <typename Bits>
  ABSL_ATTRIBUTE_ALWAYS_INLINE Bits Next() {
    if constexpr (sizeof(Bits) == sizeof(uint64_t)) {
      const uint64_t high = Next<uint32_t>();
      return high << 32 | Next<uint32_t>();
    } else {
      if (position_ % kBufferSize == 0) Refill();
      return buffer_[position_++ % kBufferSize];
    }
  }

  // Lemire's method: multiply, and reject the few products that would bias.
  template <typename Bits, typename Product>
  ABSL_ATTRIBUTE_ALWAYS_INLINE Bits Below(Bits n) {
    while (true) {
      const Product product = Product{Next<Bits>()} * n;
      const auto low = static_cast<Bits>(product);
      if (low >= n || low >= (Bits{0} - n) % n) {
        return static_cast<Bits>(product >> (8 * sizeof(Bits)));
      }
    }
  }

  ABSL_ATTRIBUTE_NOINLINE void Refill() {
    const Run run = {static_cast<int64_t>(position_), kBufferSize};
    words_.Words(static_cast<uint32_t>(id_ >> 32), static_cast<uint32_t>(id_),
                 {&run, 1}, buffer_);
  }

  const WordSource& words_;
  uint64_t id_;
  uint64_t position_ = 0;
  uint32_t buffer_[kBufferSize];
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_DRAWS_H_
