#include "client/models/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace tensorwell {

absl::Status OverlapCalls(size_t count,
                          absl::FunctionRef<absl::Status(size_t)> call) {
  constexpr size_t kCallsInFlight = 16;
  std::vector<absl::Status> statuses(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      statuses[i] = call(i);
      if (!statuses[i].ok()) next = count;
    }
  };
  std::vector<std::thread> threads;
  for (size_t i = 1; i < std::min(count, kCallsInFlight); ++i) {
    threads.emplace_back(work);
  }
  work();
  for (std::thread& thread : threads) thread.join();

  for (const absl::Status& status : statuses) {
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
