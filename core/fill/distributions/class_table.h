#ifndef TENSORWELL_CORE_FILL_DISTRIBUTIONS_CLASS_TABLE_H_
#define TENSORWELL_CORE_FILL_DISTRIBUTIONS_CLASS_TABLE_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The quantile function of a list of weights.
class ClassTable {
 public:
  // `weights` are finite, 0 or more, and not all 0.
  explicit ClassTable(absl::Span<const double> weights);

  // Writes for each element how many cumulative shares its u has reached.
  void Draw(const WordSource& words, const Block& block, uint64_t* out) const;

 private:
  // The shares below 1, ascending.
  std::vector<double> shares_;
  // Their first 32 bits, and then all ones.
  std::vector<uint32_t> digits_;
  // For each value of a word's top bits, how many digits lie below such words.
  std::vector<uint32_t> guide_;
  int guide_shift_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DISTRIBUTIONS_CLASS_TABLE_H_
