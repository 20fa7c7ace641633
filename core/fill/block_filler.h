#ifndef TENSORWELL_CORE_FILL_BLOCK_FILLER_H_
#define TENSORWELL_CORE_FILL_BLOCK_FILLER_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/fill/filler.h"

namespace tensorwell {

// The most elements in a block: its words and values then stay in the L1 cache.
inline constexpr int kBlockSize = 1024;

// Scratch space for one value per element of a block.
template <typename T>
struct alignas(64) BlockArray {
  T& operator[](int64_t k) { return values[k]; }
  T* data() { return values; }

  T values[kBlockSize];
};

// Between 1 and kBlockSize elements.
struct Block {
  absl::Span<const Run> runs;
  int size;

  // The tensor index of element `k` of the block. It walks the runs, so it suits
  // rare elements.
  int64_t IndexAt(int k) const;

  // Writes every element's tensor index.
  void Indices(int64_t* out) const;
};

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
