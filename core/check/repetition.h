#ifndef TENSORWELL_CORE_CHECK_REPETITION_H_
#define TENSORWELL_CORE_CHECK_REPETITION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/fill/product/factors.h"
#include "core/fill/product/tiles.h"

namespace tensorwell::check {

// Tells how much the terms of a sum repeat. Equal terms are rounded the same
// way time after time, so their errors add up where those of others cancel.
//
// It looks at a sample of each line of a tile, when first asked about the line.
class Repetition {
 public:
  Repetition(const product::Factors& factors, const product::Tile& tile,
             const DTypeInfo& accumulator);

  // The chance that two are alike, and not 0.
  struct Shares {
    double terms;
    double factors;  // In the row or in the column, whichever has more.
  };
  Shares Of(int64_t row, int64_t column);

 private:
  struct Profile {
    double equal_pairs;  // The share of its pairs that are alike and not 0.
    uint64_t fingerprint;
  };

  Profile ProfileOf(const product::Factor& factor, int64_t line);

  const product::Factors& factors_;
  const product::Tile& tile_;
  int dropped_bits_;  // Of a double: those that do not tell two terms apart.
  std::vector<std::optional<Profile>> rows_;
  std::vector<std::optional<Profile>> columns_;
  std::vector<std::byte> raw_;
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_REPETITION_H_
