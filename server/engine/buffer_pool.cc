#include "server/engine/buffer_pool.h"

#include <mutex>
#include <new>
#include <utility>
#include <vector>

namespace tensorwell::server {
namespace {

constexpr std::align_val_t kAlignment{64};

void Free(std::byte* bytes) { ::operator delete(bytes, kAlignment); }

using Allocation = std::unique_ptr<std::byte, decltype(&Free)>;

Allocation Allocate(int64_t bytes) {
  return {static_cast<std::byte*>(::operator new(bytes, kAlignment)), Free};
}

}  // namespace

struct BufferPool::Shelf {
  Allocation Take() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) return Allocate(kChunkBytes);
    Allocation buffer = std::move(idle.back());
    idle.pop_back();
    return buffer;
  }

  void Put(Allocation buffer) {
    const std::lock_guard lock(mutex);
    if (idle.size() < idle.capacity()) idle.push_back(std::move(buffer));
  }

  std::mutex mutex;
  std::vector<Allocation> idle;
};

BufferPool::BufferPool(int max_idle_buffers)
    : shelf_(std::make_shared<Shelf>()) {
  shelf_->idle.reserve(max_idle_buffers);
}

Buffer BufferPool::Get(int64_t bytes) const {
  if (bytes <= kChunkBytes / 2 || bytes > kChunkBytes) return Allocate(bytes);
  return {shelf_->Take().release(), [shelf = shelf_](std::byte* buffer) {
            shelf->Put(Allocation(buffer, Free));
          }};
}

}  // namespace tensorwell::server
