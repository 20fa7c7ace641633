#include "core/random/block.h"

namespace tensorwell {

Block Block::Of(absl::Span<const Run> runs) {
  int64_t size = 0;
  for (const Run& run : runs) size += run.count;
  return {runs, static_cast<int>(size)};
}

void Block::IndicesAt(absl::Span<const int> positions, int64_t* out) const {
  const Run* run = runs.data();
  int64_t start = 0;
  for (const int position : positions) {
    for (; position >= start + run->count; ++run) start += run->count;
    *out++ = run->first + (position - start);
  }
}

int64_t Block::IndexAt(int position) const {
  int64_t index = 0;
  IndicesAt({&position, 1}, &index);
  return index;
}

void Block::Indices(int64_t* out) const {
  for (const Run& run : runs) {
    for (int64_t k = 0; k < run.count; ++k) *out++ = run.first + k;
  }
}

}  // namespace tensorwell
