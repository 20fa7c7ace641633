#ifndef TENSORWELL_SERVER_FLOW_RESOURCES_H_
#define TENSORWELL_SERVER_FLOW_RESOURCES_H_

#include "server/flow/budget.h"
#include "server/flow/buffer_pool.h"
#include "server/flow/worker_pool.h"
#include "server/limits.h"

namespace tensorwell::server {

// What all calls of a server share. It outlives them.
struct Resources {
  Resources(int threads, const Limits& limits)
      : limits(limits),
        calls(limits.max_calls),
        memory(limits.max_memory_bytes),
        buffers(4 * threads + 8),
        chunk_pool(threads),
        long_pool(threads) {}

  // A job on either pool may still touch the other.
  ~Resources() {
    chunk_pool.Join();
    long_pool.Join();
  }

  const Limits limits;
  Budget calls;
  Budget memory;
  BufferPool buffers;
  WorkerPool chunk_pool;
  WorkerPool long_pool;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_FLOW_RESOURCES_H_
