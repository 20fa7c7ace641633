#include "core/fill/block_filler.h"

#include <algorithm>

namespace tensorwell {

void BlockFiller::Fill(absl::Span<const Run> runs, std::byte* out) const {
  constexpr size_t kMaxRunsPerBlock = 256;
  Run pieces[kMaxRunsPerBlock];
  size_t piece_count = 0;
  int size = 0;
  const auto flush = [&] {
    FillBlock({{pieces, piece_count}, size}, out);
    out += size * element_size_;
    piece_count = 0;
    size = 0;
  };
  for (Run run : runs) {
    while (run.count > 0) {
      const int64_t taken = std::min<int64_t>(run.count, kBlockSize - size);
      pieces[piece_count++] = {run.first, taken};
      size += static_cast<int>(taken);
      run = {run.first + taken, run.count - taken};
      if (size == kBlockSize || piece_count == kMaxRunsPerBlock) flush();
    }
  }
  if (size > 0) flush();
}

}  // namespace tensorwell
