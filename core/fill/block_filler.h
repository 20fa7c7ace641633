#ifndef TENSORWELL_CORE_FILL_BLOCK_FILLER_H_
#define TENSORWELL_CORE_FILL_BLOCK_FILLER_H_

#include <cstddef>

#include "absl/types/span.h"
#include "core/fill/filler.h"
#include "core/random/block.h"

namespace tensorwell {

// A filler that works a block at a time.
class BlockFiller : public Filler {
 public:
  explicit BlockFiller(int element_size) : element_size_(element_size) {}

  void Fill(absl::Span<const Run> runs, std::byte* out) const final;

 private:
  virtual void FillBlock(const Block& block, std::byte* out) const = 0;

  int element_size_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_BLOCK_FILLER_H_
