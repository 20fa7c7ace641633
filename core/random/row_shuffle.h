#ifndef TENSORWELL_CORE_RANDOM_ROW_SHUFFLE_H_
#define TENSORWELL_CORE_RANDOM_ROW_SHUFFLE_H_

#include <cstdint>
#include <vector>

#include "core/random/block.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Rows of `width` distinct ids in [0, n), with every such row equally likely.
// Each is the start of a Fisher-Yates shuffle, whose steps take the uniform
// numbers u (see word_source.h) of the row's elements.
class RowShuffle {
 public:
  // Any element costs its whole row, so rows are short.
  static constexpr int kMaxWidth = 256;

  // `width` is from 1 to kMaxWidth, and at most n.
  RowShuffle(uint64_t n, int width);

  // Writes the id of each element of the block.
  void Draw(const WordSource& words, const Block& block, uint64_t* out) const;

 private:
  // Writes the ids of a block of whole rows.
  void DrawRows(const WordSource& words, const Block& rows,
                uint64_t* out) const;

  int width_;
  // For each place in such a block, how far ahead its step can reach.
  std::vector<uint64_t> reaches_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_ROW_SHUFFLE_H_
