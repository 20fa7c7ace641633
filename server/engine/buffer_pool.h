#ifndef TENSORWELL_SERVER_ENGINE_BUFFER_POOL_H_
#define TENSORWELL_SERVER_ENGINE_BUFFER_POOL_H_

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tensorwell::server {

// The most elements' bytes in one message, which with its other fields stays
// below 1 MiB. Each message costs both ends a wake-up or two.
inline constexpr int64_t kChunkBytes = int64_t{1008} << 10;

// Uninitialised memory, aligned to a cache line. It may outlive its pool.
using Buffer = std::shared_ptr<std::byte>;

// Keeps chunk-sized buffers for reuse, the warmest first: fresh pages cost more
// to fault in than to fill.
class BufferPool {
 public:
  explicit BufferPool(int max_idle_buffers);

  // Of any size. Safe on many threads.
  Buffer Get(int64_t bytes) const;

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_BUFFER_POOL_H_
