#include "core/base/aligned_memory.h"

#include <sys/mman.h>

#include <new>

namespace tensorwell {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr int64_t kLeastMappedBytes = int64_t{4} << 20;

}  // namespace

void FreeAlignedMemory::operator()(std::byte* memory) const {
  if (bytes < kLeastMappedBytes) return ::operator delete(memory, kCacheLine);
  munmap(memory, bytes);
}

AlignedMemory AllocateAligned(int64_t bytes) {
  if (bytes < kLeastMappedBytes) {
    return {static_cast<std::byte*>(::operator new(bytes, kCacheLine)),
            {bytes}};
  }
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Faulting in small pages would take a sixth of the time of a large
  // determinant.
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), {bytes}};
}

}  // namespace tensorwell
