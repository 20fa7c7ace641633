#ifndef TENSORWELL_CORE_BASE_ALIGNED_MEMORY_H_
#define TENSORWELL_CORE_BASE_ALIGNED_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tensorwell {

struct FreeAlignedMemory {
  void operator()(std::byte* memory) const;

  int64_t bytes = 0;
};

using AlignedMemory = std::unique_ptr<std::byte, FreeAlignedMemory>;

// Uninitialised memory that starts at a cache line. Throws std::bad_alloc.
//
// A large block goes back to the system when it is freed. malloc would keep one
// for each thread, which no budget counts.
AlignedMemory AllocateAligned(int64_t bytes);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_ALIGNED_MEMORY_H_
