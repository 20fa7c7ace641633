#include "core/check/error_map.h"

#include <algorithm>

namespace tensorwell::check {
namespace {

constexpr int64_t kMostMapLines = 16;
constexpr int64_t kMostMapColumns = 64;

// The extent of an axis that is counted from the end, and 1 or more.
int64_t ExtentFromEnd(ShapeView shape, size_t back) {
  return shape.size() < back ? 1
                             : std::max<int64_t>(shape[shape.size() - back], 1);
}

int64_t CellsFor(int64_t extent, int shift) {
  return ((extent - 1) >> shift) + 1;
}

int ShiftToFit(int64_t extent, int64_t most_cells) {
  int shift = 0;
  while (CellsFor(extent, shift) > most_cells) ++shift;
  return shift;
}

}  // namespace

ErrorMap::ErrorMap(ShapeView shape)
    : rows_(ExtentFromEnd(shape, 2)),
      row_shift_(ShiftToFit(rows_, kMostMapLines)),
      column_shift_(ShiftToFit(ExtentFromEnd(shape, 1), kMostMapColumns)),
      width_(CellsFor(ExtentFromEnd(shape, 1), column_shift_)),
      cells_(CellsFor(rows_, row_shift_) * width_) {}

void ErrorMap::Add(int64_t row, int64_t column,
                   absl::Span<const Outcome> outcomes) {
  uint8_t* line = &cells_[(row % rows_ >> row_shift_) * width_];
  if (outcomes.empty()) return;
  const int shift = column_shift_;
  if (!Contains(outcomes, Outcome::kWrong) &&
      !Contains(outcomes, Outcome::kNoBound)) {
    const int64_t last = (column + std::ssize(outcomes) - 1) >> shift;
    for (int64_t cell = column >> shift; cell <= last; ++cell) line[cell] |= 1;
    return;
  }
  for (const Outcome outcome : outcomes) {
    line[column++ >> shift] |= (outcome == Outcome::kRight ? 1 : 0) |
                               (outcome == Outcome::kWrong ? 2 : 0);
  }
}

std::vector<std::string> ErrorMap::Lines() const {
  std::vector<std::string> lines(cells_.size() / width_);
  for (size_t k = 0; k < cells_.size(); ++k) {
    lines[k / width_] += " .#x"[cells_[k]];
  }
  return lines;
}

}  // namespace tensorwell::check
