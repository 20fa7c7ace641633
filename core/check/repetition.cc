#include "core/check/repetition.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tensorwell::check {
namespace {

// A sample is made of runs, so that no short period can hide from it.
constexpr int64_t kSampledRuns = 16;
constexpr int64_t kSampledRunLength = 32;

// A sum of K terms has an ulp of about K ulps of a term, and terms that differ
// by much less than that round alike. These bits more are kept to tell.
constexpr int kBitsBelowUlpOfSum = 4;

}  // namespace

Repetition::Repetition(const product::Factors& factors,
                       const product::Tile& tile, const DTypeInfo& accumulator)
    : factors_(factors),
      tile_(tile),
      rows_(tile.rows.size()),
      columns_(tile.columns.size()) {
  constexpr int kStoredBits = 52;
  const int kept =
      accumulator.mantissa_bits + 1 + kBitsBelowUlpOfSum -
      static_cast<int>(std::bit_width(static_cast<uint64_t>(factors.depth)));
  dropped_bits_ = kStoredBits - std::clamp(kept, 0, kStoredBits);
}

Repetition::Profile Repetition::ProfileOf(const product::Factor& factor,
                                          int64_t line) {
  const int64_t depth = factors_.depth;
  std::vector<double> sample(std::min(depth, kSampledRuns * kSampledRunLength));
  const int64_t size = std::ssize(sample);
  const int64_t runs = size == depth ? 1 : kSampledRuns;
  const int64_t length = size / runs;
  for (int64_t k = 0; k < runs; ++k) {
    factor.ReadAsRows({&line, 1}, {k * (depth / runs), length}, raw_,
                      {&sample[k * length], 1, length, length});
  }
  std::vector<uint64_t> keys;
  uint64_t fingerprint = 0;
  for (const double value : sample) {
    const uint64_t key =
        std::bit_cast<uint64_t>(std::abs(value)) >> dropped_bits_;
    fingerprint = std::rotl(fingerprint ^ key, 29) * 0x9e3779b97f4a7c15;
    if (value != 0) keys.push_back(key);
  }
  std::ranges::sort(keys);
  int64_t pairs = 0;
  int64_t streak = 0;
  for (size_t k = 1; k < keys.size(); ++k) {
    streak = keys[k] == keys[k - 1] ? streak + 1 : 0;
    pairs += streak;
  }
  return {
      2 * static_cast<double>(pairs) / static_cast<double>(size * (size - 1)),
      fingerprint};
}

Repetition::Shares Repetition::Of(int64_t row, int64_t column) {
  if (factors_.depth < 2) return {};
  std::optional<Profile>& a = rows_[row];
  std::optional<Profile>& b = columns_[column];
  if (!a) a = ProfileOf(factors_.a, tile_.rows[row]);
  if (!b) b = ProfileOf(factors_.b, tile_.columns[column]);
  // Two terms are alike if both their factors are. In a line times itself, as
  // on the diagonal of a Gram matrix, one follows from the other.
  return {.terms = a->fingerprint == b->fingerprint
                       ? a->equal_pairs
                       : a->equal_pairs * b->equal_pairs,
          .factors = std::max(a->equal_pairs, b->equal_pairs)};
}

}  // namespace tensorwell::check
