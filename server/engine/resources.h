#ifndef TENSORWELL_SERVER_ENGINE_RESOURCES_H_
#define TENSORWELL_SERVER_ENGINE_RESOURCES_H_

#include <mutex>
#include <optional>

#include "server/engine/budget.h"
#include "server/engine/buffer_pool.h"
#include "server/engine/limits.h"
#include "server/engine/worker_pool.h"

namespace tensorwell::server {

// How the workers share the CPUs with the threads that bring requests.
struct Scheduling {
  // The most work that is done on the thread that brings it.
  double inline_seconds;
  // Added to the workers' nice value.
  int worker_niceness;
};

// A thread of gRPC's has other calls to see to, so it does little work itself,
// and goes before the workers when every CPU is busy.
inline constexpr Scheduling kSchedulingOfServer = {50e-6, 5};
// A direct caller's thread has nothing else to do.
inline constexpr Scheduling kSchedulingOfCaller = {400e-6, 0};

struct Workers {
  Workers(int threads, int niceness)
      : chunk_pool(threads, niceness), long_pool(threads, niceness) {}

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
            Scheduling scheduling = kSchedulingOfServer);

  // Starts them on first use, and throws if the system refuses.
  Workers& workers() const {
    std::call_once(started_, [this] {
      workers_.emplace(threads, scheduling.worker_niceness);
    });
    return *workers_;
  }

  const int threads;  // In each pool.
  const Scheduling scheduling;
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
