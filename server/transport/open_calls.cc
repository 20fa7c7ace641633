#include "server/transport/open_calls.h"

namespace tensorwell::server {

OpenCalls::OpenCalls(std::chrono::seconds max_stall)
    : watcher_([this, max_stall] { Watch(max_stall); }) {}

OpenCalls::~OpenCalls() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stopped_.notify_one();
  watcher_.join();
}

OpenCalls::Ticket OpenCalls::Add(Entry& entry) {
  const std::lock_guard lock(mutex_);
  return entries_.insert(entries_.end(), &entry);
}

void OpenCalls::Remove(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  entries_.erase(ticket);
  if (entries_.empty()) emptied_.notify_all();
}

bool OpenCalls::empty() const {
  const std::lock_guard lock(mutex_);
  return entries_.empty();
}

void OpenCalls::WaitUntilEmpty(
    std::chrono::steady_clock::duration patience) const {
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, patience, [this] { return entries_.empty(); });
}

// One sweep for all calls costs less than a timer for every message.
void OpenCalls::Watch(std::chrono::seconds max_stall) {
  const auto period = std::chrono::milliseconds(max_stall) / 8;
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, period, [this] { return stopping_; })) {
    const Call::Clock::time_point now = Call::Clock::now();
    for (Entry* entry : entries_) {
      if (now - entry->call().StalledSince().value_or(now) > max_stall) {
        entry->DropStalled();
      }
    }
  }
}

}  // namespace tensorwell::server
