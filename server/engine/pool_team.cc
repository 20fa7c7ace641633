#include "server/engine/pool_team.h"

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>

namespace tensorwell::server {
namespace {

// Work that threads may join until it is closed.
class SharedWork {
 public:
  explicit SharedWork(absl::FunctionRef<void()> work) : work_(work) {}

  void Join() {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    ++running_;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      work_();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (thrown) thrown_ = thrown;
    if (--running_ == 0) all_left_.notify_all();
  }

  // Waits for those who have joined, and returns what one of them has thrown.
  std::exception_ptr Close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    all_left_.wait(lock, [this] { return running_ == 0; });
    return thrown_;
  }

 private:
  const absl::FunctionRef<void()> work_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable all_left_;
  int running_ = 0;
  bool closed_ = false;
  std::exception_ptr thrown_;
};

void RunWithHelpers(WorkerPool& pool, int helpers,
                    absl::FunctionRef<void()> work) {
  const auto shared = std::make_shared<SharedWork>(work);
  const auto queue = std::make_shared<WorkerPool::Queue>();
  try {
    for (int k = 0; k < helpers; ++k) {
      pool.Submit(queue, [shared] { shared->Join(); });
    }
  } catch (...) {
    shared->Close();
    throw;
  }
  shared->Join();
  const std::exception_ptr thrown = shared->Close();
  pool.Withdraw(queue);
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace

ThreadTeam LongPoolTeam(const Resources& resources) {
  return {resources.threads,
          [&resources](int helpers, absl::FunctionRef<void()> work) {
            RunWithHelpers(resources.workers().long_pool, helpers, work);
          }};
}

}  // namespace tensorwell::server
