// Collecting runs of elements, counting them, and cutting them into rows.
#ifndef TENSORWELL_CORE_FILL_RUNS_H_
#define TENSORWELL_CORE_FILL_RUNS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/fill/filler.h"
#include "core/random/block.h"

namespace tensorwell {

inline int64_t ElementsIn(absl::Span<const Run> runs) {
  int64_t count = 0;
  for (const Run& run : runs) count += run.count;
  return count;
}

// Adds `run` to the list, or to the last run if it starts where that ends.
inline void AppendRun(Run run, std::vector<Run>& runs) {
  if (!runs.empty() && runs.back().first + runs.back().count == run.first) {
    runs.back().count += run.count;
  } else {
    runs.push_back(run);
  }
}

// At most kBlockSize runs, on the stack. They are joined as by AppendRun.
class RunList {
 public:
  void Add(Run run) {
    if (size_ > 0 &&
        runs_[size_ - 1].first + runs_[size_ - 1].count == run.first) {
      runs_[size_ - 1].count += run.count;
    } else {
      runs_[size_++] = run;
    }
  }

  absl::Span<const Run> runs() const { return {runs_, size_}; }

  void ReadFrom(const Filler& operand, std::byte* out) const {
    if (size_ > 0) operand.Fill(runs(), out);
  }

 private:
  size_t size_ = 0;
  Run runs_[kBlockSize];
};

// A part of a run that lies in one row.
struct RowPiece {
  int64_t row;
  int64_t column;
  int64_t count;
};

// Cuts `runs` at the ends of rows of `length` elements, and visits the pieces.
template <typename Visit>
void ForEachRowPiece(absl::Span<const Run> runs, int64_t length, Visit visit) {
  for (const Run& run : runs) {
    RowPiece piece = {run.first / length, run.first % length, 0};
    for (int64_t left = run.count; left > 0; left -= piece.count) {
      piece.count = std::min(left, length - piece.column);
      visit(piece);
      piece = {piece.row + 1, 0, piece.count};
    }
  }
}

// The number of groups of `size` that `count` things need.
inline int64_t GroupsOf(int64_t size, int64_t count) {
  return count / size + (count % size != 0 ? 1 : 0);
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_RUNS_H_
