#ifndef TENSORWELL_SERVER_ENGINE_ENGINE_H_
#define TENSORWELL_SERVER_ENGINE_ENGINE_H_

#include <atomic>
#include <memory>

#include "absl/status/statusor.h"
#include "server/engine/limits.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// How many times the processes that led to this one have forked. A lock or a
// thread that dates from a lower count is the parent's, and must be left alone.
int ForkCount();

// The engine for calls from its own process; see DirectCall. It has no threads
// until a call is too large for its caller's. Safe on many threads, and in the
// child of a fork.
class Engine {
 public:
  // With the threads and the limits that the server's variables set.
  static absl::StatusOr<std::unique_ptr<Engine>> FromEnvironment();

  Engine(int threads, const Limits& limits);
  // No call may be left.
  ~Engine();

  // Those of this process.
  Resources& resources();

 private:
  struct Generation;

  std::atomic<Generation*> current_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_ENGINE_H_
