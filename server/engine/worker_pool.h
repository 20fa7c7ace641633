#ifndef TENSORWELL_SERVER_ENGINE_WORKER_POOL_H_
#define TENSORWELL_SERVER_ENGINE_WORKER_POOL_H_

#include <pthread.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace tensorwell::server {

// A fixed number of threads on which queues take turns, one job a turn. The
// first jobs of a queue go ahead of the others, so a small call does not wait
// for a round of large ones; they get every other turn at most, so a flood of
// small calls starves nobody.
class WorkerPool {
 public:
  // Whatever `ulimit -s` says. Specs at the deepest nesting need a part of it.
  static constexpr int64_t kStackBytes = int64_t{8} << 20;

  using Job = std::function<void()>;  // It must not throw.

  // The waiting jobs of one call. It belongs to one pool.
  class Queue {
    friend class WorkerPool;
    std::list<Job> jobs_;
    int64_t turns_ = 0;
  };

  // `niceness` is added to the nice value of each thread. Throws
  // std::system_error if a thread cannot start.
  explicit WorkerPool(int threads, int niceness = 0);
  ~WorkerPool() { Join(); }

  // Runs the jobs that are left and ends the threads.
  void Join();

  void Submit(const std::shared_ptr<Queue>& queue, Job job);

  // Discards the jobs of `queue` that have not started.
  void Withdraw(const std::shared_ptr<Queue>& queue);

  int64_t waiting_jobs() const;

 private:
  using Line = std::list<std::shared_ptr<Queue>>;

  Line& LineOf(const Queue& queue);
  Job TakeJob();
  void Work();

  const int niceness_;
  std::vector<pthread_t> threads_;

  mutable std::mutex mutex_;  // Guards all below, and every Queue.
  std::condition_variable work_or_join_;
  // Every queue that has jobs stands in one of the two lines.
  Line newcomers_;
  Line regulars_;
  bool regulars_are_next_ = false;
  int64_t waiting_jobs_ = 0;
  bool joining_ = false;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_WORKER_POOL_H_
