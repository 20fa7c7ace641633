#include "server/engine/buffer_pool.h"

#include <mutex>
#include <utility>
#include <vector>

#include "core/base/aligned_memory.h"

namespace tensorwell::server {

struct BufferPool::Shelf {
  AlignedMemory Take() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) return AllocateAligned(kChunkBytes);
    AlignedMemory buffer = std::move(idle.back());
    idle.pop_back();
    return buffer;
  }

  void Put(AlignedMemory buffer) {
    const std::lock_guard lock(mutex);
    if (idle.size() < idle.capacity()) idle.push_back(std::move(buffer));
  }

  std::mutex mutex;
  std::vector<AlignedMemory> idle;
};

BufferPool::BufferPool(int max_idle_buffers)
    : shelf_(std::make_shared<Shelf>()) {
  shelf_->idle.reserve(max_idle_buffers);
}

Buffer BufferPool::Get(int64_t bytes) const {
  if (bytes <= kChunkBytes / 2 || bytes > kChunkBytes)
    return AllocateAligned(bytes);
  return {shelf_->Take().release(), [shelf = shelf_](std::byte* buffer) {
            shelf->Put(AlignedMemory(buffer, {kChunkBytes}));
          }};
}

}  // namespace tensorwell::server
