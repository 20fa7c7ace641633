#include "server/engine/engine.h"

#include <pthread.h>

#include "core/base/status.h"
#include "server/engine/cpus.h"

namespace tensorwell::server {

int ForkCount() {
  static std::atomic<int> count = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count.load(std::memory_order_relaxed);
}

struct Engine::Generation {
  Generation(int threads, const Limits& limits, Generation* parents)
      : resources(threads, limits, kInlineSecondsOfCaller), parents(parents) {}

  Resources resources;
  const int forks = ForkCount();
  // Never destroyed, since that would wait for threads that are not here.
  Generation* const parents;
};

absl::StatusOr<std::unique_ptr<Engine>> Engine::FromEnvironment() {
  TW_ASSIGN_OR_RETURN(const Limits limits, LimitsFromEnvironment());
  return std::make_unique<Engine>(AvailableCpus(), limits);
}

Engine::Engine(int threads, const Limits& limits)
    : current_(new Generation(threads, limits, nullptr)) {}

Engine::~Engine() {
  if (Generation* last = current_; last->forks == ForkCount()) delete last;
}

Resources& Engine::resources() {
  Generation* current = current_;
  if (current->forks != ForkCount()) {
    auto* fresh = new Generation(current->resources.threads,
                                 current->resources.limits, current);
    if (current_.compare_exchange_strong(current, fresh))
      return fresh->resources;
    delete fresh;  // Another thread was first, and `current` is now its.
  }
  return current->resources;
}

}  // namespace tensorwell::server
