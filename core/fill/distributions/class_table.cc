#include "core/fill/distributions/class_table.h"

#include <algorithm>
#include <bit>

#include "core/random/exact.h"

namespace tensorwell {

ClassTable::ClassTable(absl::Span<const double> weights) {
  // Keeps the sum finite.
  const double unit =
      *std::max_element(weights.begin(), weights.end()) > 0x1p900 ? 0x1p-64 : 1;
  double total = 0;
  shares_.reserve(weights.size());
  for (const double weight : weights) shares_.push_back(total += weight * unit);
  for (double& share : shares_) share /= total;
  shares_.erase(std::ranges::lower_bound(shares_, 1.0), shares_.end());

  digits_.reserve(shares_.size() + 1);
  for (const double share : shares_) {
    digits_.push_back(static_cast<uint32_t>(share * 0x1p32));
  }
  digits_.push_back(UINT32_MAX);

  // With many more buckets than classes, most words need no search.
  const int guide_bits =
      std::min(static_cast<int>(std::bit_width(shares_.size())) + 4, 20);
  guide_shift_ = 32 - guide_bits;
  guide_.resize((size_t{1} << guide_bits) + 1);
  uint32_t below = 0;
  for (size_t bucket = 0; bucket < guide_.size(); ++bucket) {
    while (below < shares_.size() && digits_[below] >> guide_shift_ < bucket) {
      ++below;
    }
    guide_[bucket] = below;
  }
}

void ClassTable::Draw(const WordSource& words, const Block& block,
                      uint64_t* out) const {
  BlockArray<uint32_t> first;
  words.Words(0, 0, block.runs, first.data());
  const uint32_t* digits = digits_.data();
  for (int k = 0; k < block.size; ++k) {
    const uint32_t word = first[k];
    const uint32_t* bucket = &guide_[word >> guide_shift_];
    const uint32_t* next = digits + bucket[0] + (digits[bucket[0]] < word);
    if (*next < word) next = std::lower_bound(next, digits + bucket[1], word);
    out[k] = next - digits;
    if (*next == word) {
      const Fraction u = {words, 0, block.IndexAt(k)};
      const auto reached = [&u](double share) { return !IsBelow(u, share); };
      out[k] = std::ranges::partition_point(shares_, reached) - shares_.begin();
    }
  }
}

}  // namespace tensorwell
