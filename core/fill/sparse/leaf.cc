#include "core/fill/sparse/leaf.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

namespace tensorwell {
namespace {

// Each round shrinks the distance from the uniform distribution by a third or
// more.
constexpr int kMixingRounds = 16;

// Visits the comparators of Batcher's odd-even merge sort of `size` items,
// which is a power of two.
template <typename Visit>
constexpr void ForEachComparator(int size, Visit visit) {
  for (int half = 1; half < size; half *= 2) {
    for (int gap = half; gap >= 1; gap /= 2) {
      for (int low = 0; low + gap < size; ++low) {
        const int high = low + gap;
        const bool same_merge = low / (2 * half) == high / (2 * half);
        const bool starts_pair = (low / gap % 2 == 0) == (gap == half);
        if (same_merge && starts_pair) visit(low, high);
      }
    }
  }
}

using Comparator = std::pair<uint8_t, uint8_t>;

template <int kSize>
constexpr auto kNetwork = [] {
  constexpr int kCount = [] {
    int count = 0;
    ForEachComparator(kSize, [&count](int, int) { ++count; });
    return count;
  }();
  std::array<Comparator, kCount> comparators;
  int next = 0;
  ForEachComparator(kSize, [&](uint8_t low, uint8_t high) {
    comparators[next++] = {low, high};
  });
  return comparators;
}();

// The smallest network that sorts `size` items. Only short rows have leaves of
// fewer than half the full size.
absl::Span<const Comparator> NetworkFor(size_t size) {
  if (size <= 8) return kNetwork<8>;
  if (size <= 16) return kNetwork<16>;
  if (size <= 32) return kNetwork<32>;
  return kNetwork<kLeafSize>;
}

// Sorts the first `size` items, none of which is above a later one. Random
// items defeat branch prediction, so a network is far ahead of std::sort.
template <typename T>
void SortWithoutBranches(std::array<T, kLeafSize>& items, size_t size) {
  for (const auto& [low, high] : NetworkFor(size)) {
    const T a = items[low];
    const T b = items[high];
    const T smaller = b < a ? b : a;
    items[low] = smaller;
    items[high] = a ^ b ^ smaller;
  }
}

// Cuts [0, sum] at a uniform multiset of points, which gives a uniform tuple.
// Returns whether it keeps to `cap`. T must hold sum + kLeafSize.
template <typename T>
bool CutAtRandom(T sum, uint64_t cap, Draws& draws,
                 absl::Span<uint64_t> values) {
  std::array<T, kLeafSize> cuts;
  cuts.fill(sum);
  for (size_t made = 0; made + 1 < values.size(); ++made) {
    // Polya's urn: a point gains weight with every cut made there.
    const T pick = draws.UpTo(sum + made);
    cuts[made] = pick <= sum ? pick : cuts[static_cast<size_t>(pick - sum - 1)];
  }
  SortWithoutBranches(cuts, values.size());

  T previous = 0;
  for (size_t k = 0; k < values.size(); ++k) {
    if (cuts[k] - previous > cap) return false;
    values[k] = static_cast<uint64_t>(cuts[k] - previous);
    previous = cuts[k];
  }
  return true;
}

// Starts from an even tuple and lets pairs share their sum anew, round after
// round: a Gibbs sampler of the uniform distribution.
void MixPairs(absl::uint128 sum, uint64_t cap, Draws& draws,
              absl::Span<uint64_t> values) {
  const size_t size = values.size();
  const auto share = static_cast<uint64_t>(sum / size);
  const auto extra = static_cast<size_t>(sum % size);
  for (size_t k = 0; k < size; ++k) values[k] = share + (k < extra ? 1 : 0);

  const size_t pairs = size / 2;
  const size_t odd = size % 2;
  std::array<uint64_t, kLeafSize> before = {};
  for (int round = 0; round < kMixingRounds; ++round) {
    std::copy(values.begin(), values.end(), before.begin());
    values[0] = before[size - 1];  // Stays only if it has no partner.
    for (size_t k = 0; k < pairs; ++k) {
      const uint64_t x = before[k];
      const uint64_t y = before[k + pairs];
      const uint64_t least = x - std::min(x, cap - y);
      const uint64_t most = x + std::min(y, cap - x);
      const uint64_t drawn = least + draws.UpTo(most - least);
      values[odd + 2 * k] = drawn;
      values[odd + 2 * k + 1] = x + y - drawn;
    }
  }

  for (uint64_t k = 1; k < size; ++k) {
    std::swap(values[k], values[draws.UpTo(k)]);
  }
}

}  // namespace

void DrawLeaf(absl::uint128 sum, uint64_t cap, Draws& draws,
              absl::Span<uint64_t> values) {
  if (const absl::uint128 gap = absl::uint128{cap} * values.size() - sum;
      gap < sum) {
    DrawLeaf(gap, cap, draws, values);
    for (uint64_t& value : values) value = cap - value;
    return;
  }
  if (sum == 0) {
    std::fill(values.begin(), values.end(), 0);
    return;
  }
  const bool kept =
      sum <= UINT64_MAX - kLeafSize
          ? CutAtRandom(absl::Uint128Low64(sum), cap, draws, values)
          : CutAtRandom(sum, cap, draws, values);
  if (!kept) MixPairs(sum, cap, draws, values);
}

}  // namespace tensorwell
