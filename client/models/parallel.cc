#include "client/models/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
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
  // A future waits for its thread even on the way out, and passes on what it
  // throws. Where no thread can start, the work is deferred to get().
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < std::min(count, kCallsInFlight); ++i) {
    helpers.push_back(
        std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();

  for (const absl::Status& status : statuses) {
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
