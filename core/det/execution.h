// What a computation borrows from its caller, since core has no threads.
#ifndef TENSORWELL_CORE_DET_EXECUTION_H_
#define TENSORWELL_CORE_DET_EXECUTION_H_

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/float_environment.h"
#include "core/base/thread_team.h"

namespace tensorwell::det {

// Says whether the caller has given up. It is called often, on any thread that
// runs a task, and must be cheap.
using Cancelled = absl::FunctionRef<bool()>;

inline absl::Status CancelledDet() {
  return absl::CancelledError("det: cancelled");
}

inline bool NeverCancelled() { return false; }

// Work is cut into the same tasks whatever the size of the team, so no result
// depends on the number of threads.
struct Execution {
  Cancelled cancelled = NeverCancelled;  // The function must outlive this.
  ThreadTeam team = {};

  absl::Status CheckCancelled() const {
    return cancelled() ? CancelledDet() : absl::OkStatus();
  }

  // Runs the tasks numbered 0 to count - 1. They are taken up in order, so a
  // task may wait for earlier ones.
  void Run(int64_t count, absl::FunctionRef<void(int64_t number)> task) const {
    if (count == 1) return task(0);
    std::atomic<int64_t> next = 0;
    team.Run(static_cast<int>(std::min<int64_t>(count, team.size)), [&] {
      const DefaultFloatEnvironment environment;
      for (int64_t number = next++; number < count; number = next++)
        task(number);
    });
  }

  // Cuts [begin, end) into parts of `size`, and runs a task for each.
  void RunInParts(
      int64_t begin, int64_t end, int64_t size,
      absl::FunctionRef<void(int64_t first, int64_t count)> part) const {
    Run((end - begin + size - 1) / size, [&](int64_t number) {
      const int64_t first = begin + number * size;
      part(first, std::min(size, end - first));
    });
  }
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_EXECUTION_H_
