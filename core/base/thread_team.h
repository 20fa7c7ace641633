#ifndef TENSORWELL_CORE_BASE_THREAD_TEAM_H_
#define TENSORWELL_CORE_BASE_THREAD_TEAM_H_

#include <functional>

#include "absl/functional/function_ref.h"

namespace tensorwell {

// Threads that a caller lends to core, which has none of its own. By default
// there is only the calling thread.
struct ThreadTeam {
  // Runs `work` on this thread, and on up to `most` - 1 others that fall idle
  // before that run ends. So each run must take jobs from a common list until
  // none is left. Returns when all runs have, and throws what any has thrown.
  void Run(int most, absl::FunctionRef<void()> work) const {
    if (most > 1 && run_with_helpers) return run_with_helpers(most - 1, work);
    work();
  }

  int size = 1;  // The most threads that can work at once.
  std::function<void(int helpers, absl::FunctionRef<void()> work)>
      run_with_helpers = nullptr;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_THREAD_TEAM_H_
