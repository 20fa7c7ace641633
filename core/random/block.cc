#include "core/random/block.h"

namespace tensorwell {

Block Block::Of(absl::Span<const Run> runs) {
  int64_t size = 0;
  for (const Run& run : runs) size += run.count;
  return {runs, static_cast<int>(size)};
}

int64_t Block::IndexAt(int64_t position) const {
  const Run* run = runs.data();
  for (; position >= run->count; ++run) position -= run->count;
  return run->first + position;
}

void Block::Indices(int64_t* out) const {
  for (const Run& run : runs) {
    for (int64_t k = 0; k < run.count; ++k) *out++ = run.first + k;
  }
}

void Block::RunsAt(absl::Span<const int> positions, Run* out) const {
  const Run* run = runs.data();
  int64_t passed = 0;
  for (const int position : positions) {
    for (; position - passed >= run->count; ++run) passed += run->count;
    *out++ = {run->first + (position - passed), 1};
  }
}

}  // namespace tensorwell
