// Kernels make a tensor one block of elements at a time.
#ifndef TENSORWELL_CORE_RANDOM_BLOCK_H_
#define TENSORWELL_CORE_RANDOM_BLOCK_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The most elements in a block: its words and values then stay in the L1 cache.
inline constexpr int kBlockSize = 1024;

// Scratch space for one value per element of a block.
template <typename T>
struct alignas(64) BlockArray {
  T& operator[](size_t k) { return values[k]; }
  T* data() { return values; }
  absl::Span<T> first(size_t count) { return {values, count}; }

  T values[kBlockSize];
};

// Between 1 and kBlockSize elements, given as runs of tensor indices. An
// element's position is its place in the block, from 0 to size - 1.
struct Block {
  static Block Of(absl::Span<const Run> runs);

  // The tensor index of the element at `position`. Each call walks the runs, so
  // use Indices if many are needed.
  int64_t IndexAt(int64_t position) const;

  // Writes every element's tensor index.
  void Indices(int64_t* out) const;

  // Writes a run of one element for each of `positions`, which ascend.
  void RunsAt(absl::Span<const int> positions, Run* out) const;

  absl::Span<const Run> runs;
  int size;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_BLOCK_H_
