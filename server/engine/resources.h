#ifndef TENSORWELL_SERVER_ENGINE_RESOURCES_H_
#define TENSORWELL_SERVER_ENGINE_RESOURCES_H_

#include <mutex>
#include <optional>

#include "server/engine/budget.h"
#include "server/engine/buffer_pool.h"
#include "server/engine/limits.h"
#include "server/engine/worker_pool.h"

namespace tensorwell::server {

// The most work that is done on the thread that brings a request. A thread of
// gRPC's has other calls to see to; a direct caller's has nothing else to do.
inline constexpr double kInlineSecondsOfServer = 10e-6;
inline constexpr double kInlineSecondsOfCaller = 400e-6;

struct Workers {
  explicit Workers(int threads) : chunk_pool(threads), long_pool(threads) {}

  // A job on either pool may still touch the other.
  ~Workers() {
    chunk_pool.Join();
    long_pool.Join();
  }

  WorkerPool chunk_pool;
  WorkerPool long_pool;
};

// What all calls of an engine share. It outlives them.
class Resources {
 public:
  Resources(int threads, const Limits& limits,
            double inline_seconds = kInlineSecondsOfServer)
      : threads(threads),
        inline_seconds(inline_seconds),
        limits(limits),
        calls(limits.max_calls),
        memory(limits.max_memory_bytes),
        buffers(4 * threads + 8) {}

  // Starts them on first use, and throws if the system refuses.
  Workers& workers() const {
    std::call_once(started_, [this] { workers_.emplace(threads); });
    return *workers_;
  }

  const int threads;  // In each pool.
  const double inline_seconds;
  const Limits limits;
  Budget calls;
  Budget memory;
  BufferPool buffers;

 private:
  mutable std::once_flag started_;
  mutable std::optional<Workers> workers_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_RESOURCES_H_
