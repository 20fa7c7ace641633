#include "server/engine/worker_pool.h"

#include <unistd.h>

#include <iterator>
#include <system_error>
#include <tuple>
#include <utility>

namespace tensorwell::server {
namespace {

// Enough to read a request and to answer it.
constexpr int kNewcomerTurns = 2;

}  // namespace

WorkerPool::WorkerPool(int threads, int niceness) : niceness_(niceness) {
  threads_.reserve(threads);
  const auto run = [](void* pool) -> void* {
    static_cast<WorkerPool*>(pool)->Work();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  int error = pthread_attr_setstacksize(&attributes, kStackBytes);
  while (error == 0 && std::ssize(threads_) < threads) {
    pthread_t thread = {};
    error = pthread_create(&thread, &attributes, run, this);
    if (error == 0) threads_.push_back(thread);
  }
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    Join();
    throw std::system_error(error, std::generic_category(),
                            "cannot start a thread");
  }
}

void WorkerPool::Join() {
  {
    const std::lock_guard lock(mutex_);
    joining_ = true;
  }
  work_or_join_.notify_all();
  for (const pthread_t thread : std::exchange(threads_, {})) {
    pthread_join(thread, nullptr);
  }
}

void WorkerPool::Submit(const std::shared_ptr<Queue>& queue, Job job) {
  // Made first, so that a lack of memory changes nothing.
  std::list<Job> jobs;
  jobs.push_back(std::move(job));
  {
    const std::lock_guard lock(mutex_);
    if (queue->jobs_.empty()) LineOf(*queue).push_back(queue);
    queue->jobs_.splice(queue->jobs_.end(), jobs);
    ++waiting_jobs_;
  }
  work_or_join_.notify_one();
}

void WorkerPool::Withdraw(const std::shared_ptr<Queue>& queue) {
  std::list<Job> discarded;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (queue->jobs_.empty()) return;
  discarded.swap(queue->jobs_);
  waiting_jobs_ -= std::ssize(discarded);
  LineOf(*queue).remove(queue);
}

int64_t WorkerPool::waiting_jobs() const {
  const std::lock_guard lock(mutex_);
  return waiting_jobs_;
}

WorkerPool::Line& WorkerPool::LineOf(const Queue& queue) {
  return queue.turns_ < kNewcomerTurns ? newcomers_ : regulars_;
}

WorkerPool::Job WorkerPool::TakeJob() {
  const bool newcomer =
      regulars_.empty() || (!newcomers_.empty() && !regulars_are_next_);
  regulars_are_next_ = newcomer;
  Line& line = newcomer ? newcomers_ : regulars_;
  Queue& queue = *line.front();
  Job job = std::move(queue.jobs_.front());
  queue.jobs_.pop_front();
  --waiting_jobs_;
  ++queue.turns_;
  if (queue.jobs_.empty()) {
    line.pop_front();
  } else {
    LineOf(queue).splice(LineOf(queue).end(), line, line.begin());
  }
  return job;
}

void WorkerPool::Work() {
  // On Linux this is for the thread alone. A refusal only costs latency.
  if (niceness_ != 0) std::ignore = nice(niceness_);
  while (true) {
    std::unique_lock lock(mutex_);
    work_or_join_.wait(lock, [this] { return waiting_jobs_ > 0 || joining_; });
    if (waiting_jobs_ == 0) return;
    const Job job = TakeJob();
    lock.unlock();
    job();
  }
}

}  // namespace tensorwell::server
