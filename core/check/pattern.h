#ifndef TENSORWELL_CORE_CHECK_PATTERN_H_
#define TENSORWELL_CORE_CHECK_PATTERN_H_

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/check/judge.h"
#include "core/tensor/shape.h"

namespace tensorwell::check {

// Some positions on one axis, summed up in constant space.
struct Positions {
  static constexpr size_t kFew = 4;
  static constexpr int64_t kLongestPeriod = 256;

  void Add(int64_t position);
  void AddRun(Run run);

  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  int64_t step = 0;  // The greatest that divides all distances between them.
  std::vector<int64_t> few;  // All of them, unless it has more than kFew.
  std::bitset<kLongestPeriod> residues;
};

// Puts into words where the wrong elements of a tensor lie.
class Pattern {
 public:
  explicit Pattern(ShapeView shape);

  // Takes the outcomes of consecutive elements of one row, from `column` on.
  // `row` counts through the whole batch.
  void Add(int64_t row, int64_t column, absl::Span<const Outcome> outcomes);

  // A region that holds all wrong elements, and is too small for that to be
  // chance: "rows 32 and up, every 16th column from 15". Empty if there is
  // none.
  std::string Describe() const;

 private:
  struct Axis {
    int64_t extent;
    Positions checked = {};
    Positions wrong = {};
  };

  std::string DescribeDiagonal() const;

  std::vector<Axis> axes_;
  Positions diagonals_;  // Column less row, of the wrong elements.
  Run last_columns_ = {0, 0};
  int64_t checked_ = 0;
  int64_t wrong_ = 0;
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_PATTERN_H_
