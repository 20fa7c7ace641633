#include "core/random/permutation.h"

#include <bit>
#include <numeric>
#include <utility>

#include "core/random/block.h"
#include "core/random/exact.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/permutation.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

// Adds a keyed hash of `other` to `half`, modulo 2^bits. The usual exclusive or
// would only ever give even permutations, which are half of all.
HWY_INLINE void FeistelRound(uint32_t* half, const uint32_t* other,
                             size_t count, int bits, uint32_t first_key,
                             uint32_t second_key) {
  const hn::ScalableTag<uint32_t> d;
  const uint32_t mask = ~uint32_t{0} >> (32 - bits);
  Map(
      d, count, half,
      [=](auto changed, auto x) HWY_ATTR {
        x = hn::Mul(hn::Xor(x, hn::Set(d, first_key)), hn::Set(d, 0x9E3779B1));
        x = hn::Add(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(d, second_key));
        x = hn::ShiftRightSame(hn::Mul(x, hn::Set(d, 0x6A09E667)), 32 - bits);
        return hn::And(hn::Add(changed, x), hn::Set(d, mask));
      },
      half, other);
}

// Permutes the numbers of `bits` bits with a Feistel network: each number is
// split into two halves, which take turns to change one another.
void Feistel(uint64_t* values, size_t count, int bits, const uint32_t* keys) {
  const hn::ScalableTag<uint64_t> d;
  const hn::Rebind<uint32_t, decltype(d)> d_half;
  const int low_bits = bits / 2;
  const uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  BlockArray<uint32_t> high, low;
  Map(
      d, count, high.data(),
      [=](auto x) HWY_ATTR {
        return hn::TruncateTo(d_half, hn::ShiftRightSame(x, low_bits));
      },
      values);
  Map(
      d, count, low.data(),
      [=](auto x) HWY_ATTR {
        return hn::TruncateTo(d_half, hn::And(x, hn::Set(d, low_mask)));
      },
      values);
  for (int round = 0; round < KeyedPermutation::kRounds;
       round += 2, keys += 4) {
    FeistelRound(high.data(), low.data(), count, bits - low_bits, keys[0],
                 keys[1]);
    FeistelRound(low.data(), high.data(), count, low_bits, keys[2], keys[3]);
  }
  Map(
      d, count, values,
      [=](auto upper, auto lower) HWY_ATTR {
        return hn::Or(hn::ShiftLeftSame(hn::PromoteTo(d, upper), low_bits),
                      hn::PromoteTo(d, lower));
      },
      high.data(), low.data());
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(Feistel);

KeyedPermutation::KeyedPermutation(uint64_t n, const WordSource& words,
                                   uint64_t number)
    : n_(n) {
  if (n > kMaxShuffled) {
    const Run run = {0, static_cast<int64_t>(keys_.size())};
    words.Words(static_cast<uint32_t>(number >> 32),
                static_cast<uint32_t>(number), {&run, 1}, keys_.data());
    return;
  }
  std::iota(shuffled_.begin(), shuffled_.end(), 0);
  for (uint64_t i = 0; i + 1 < n; ++i) {
    const uint64_t ahead = absl::Uint128Low64(
        ScaleExactly(n - i, {words, 0, static_cast<int64_t>(i)}));
    std::swap(shuffled_[i], shuffled_[i + ahead]);
  }
}

void KeyedPermutation::Apply(absl::Span<uint64_t> values) const {
  if (n_ <= kMaxShuffled) {
    for (uint64_t& value : values) value = shuffled_[value];
    return;
  }
  // The network permutes the numbers up to the next power of two. A result of n
  // or more goes through it again until it is below n ("cycle walking").
  const auto bits = static_cast<int>(std::bit_width(n_ - 1));

  HWY_DYNAMIC_DISPATCH(Feistel)
  (values.data(), values.size(), bits, keys_.data());
  BlockArray<uint64_t> walking;
  BlockArray<int> positions;
  size_t count = 0;
  const auto keep_if_outside = [&, n = n_](uint64_t value, int position) {
    walking[count] = value;
    positions[count] = position;
    count += value >= n;
  };
  for (size_t k = 0; k < values.size(); ++k) {
    keep_if_outside(values[k], static_cast<int>(k));
  }
  while (count > 0) {
    const size_t walkers = std::exchange(count, 0);
    HWY_DYNAMIC_DISPATCH(Feistel)(walking.data(), walkers, bits, keys_.data());
    for (size_t k = 0; k < walkers; ++k) {
      values[positions[k]] = walking[k];
      keep_if_outside(walking[k], positions[k]);
    }
  }
}

}  // namespace tensorwell
#endif
