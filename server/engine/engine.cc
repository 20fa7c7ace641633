#include "server/engine/engine.h"

#include <pthread.h>

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/engine/machine.h"

namespace tensorwell::server {
namespace {

absl::StatusOr<int> ThreadsFromEnvironment() {
  const char* text = std::getenv("TENSORWELL_THREADS");
  int threads = 0;
  if (text != nullptr && *text != '\0' &&
      (!absl::SimpleAtoi(text, &threads) || threads < 0 ||
       threads > kMaxThreads)) {
    return Invalid("TENSORWELL_THREADS is ", Quote(text), "; give 1 to ",
                   kMaxThreads, ", or 0 for one per CPU");
  }
  return threads > 0 ? threads : AvailableCpus();
}

}  // namespace

int ForkCount() {
  static std::atomic<int> count = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count.load(std::memory_order_relaxed);
}

struct Engine::Generation {
  Generation(int threads, const Limits& limits, Generation* parents)
      : resources(threads, limits, kSchedulingOfCaller), parents(parents) {}

  Resources resources;
  const int forks = ForkCount();
  // Never destroyed, since that would wait for threads that are not here.
  Generation* const parents;
};

absl::StatusOr<std::unique_ptr<Engine>> Engine::FromEnvironment() {
  TW_ASSIGN_OR_RETURN(const Limits limits, LimitsFromEnvironment());
  TW_ASSIGN_OR_RETURN(const int threads, ThreadsFromEnvironment());
  return std::make_unique<Engine>(threads, limits);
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
