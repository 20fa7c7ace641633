#ifndef TENSORWELL_SERVER_TRANSPORT_OPEN_CALLS_H_
#define TENSORWELL_SERVER_TRANSPORT_OPEN_CALLS_H_

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "server/engine/call.h"

namespace tensorwell::server {

// The calls that gRPC is not done with. It drops those whose client has
// stalled, and tells shutdown when none is left.
class OpenCalls {
 public:
  class Entry {
   public:
    virtual const Call& call() const = 0;
    // Must not wait for the call to end.
    virtual void DropStalled() = 0;

   protected:
    ~Entry() = default;
  };
  using Ticket = std::list<Entry*>::iterator;

  explicit OpenCalls(std::chrono::seconds max_stall);
  ~OpenCalls();

  Ticket Add(Entry& entry);
  void Remove(Ticket ticket);

  bool empty() const;
  void WaitUntilEmpty(std::chrono::steady_clock::duration patience) const;

 private:
  void Watch(std::chrono::seconds max_stall);

  mutable std::mutex mutex_;
  mutable std::condition_variable emptied_;
  std::condition_variable stopped_;
  std::list<Entry*> entries_;
  bool stopping_ = false;
  std::thread watcher_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_OPEN_CALLS_H_
