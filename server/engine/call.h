#ifndef TENSORWELL_SERVER_ENGINE_CALL_H_
#define TENSORWELL_SERVER_ENGINE_CALL_H_

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/engine/handler.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// The client's side of a call. Its methods are called one at a time, and may
// call the Call back at once.
class Wire {
 public:
  virtual ~Wire() = default;

  // Answered by Call::OnRequest or Call::OnEndOfInput.
  virtual void Read() = 0;
  // Answered by Call::OnWritten. Until then there is no Write and no Close.
  virtual void Write(Reply reply) = 0;
  // Called exactly once, and last. Only an OK status comes with a reply.
  virtual void Close(const absl::Status& status, std::optional<Reply> last) = 0;
};

// Runs one RPC: computes its handler's tasks on the pools, a few ahead of the
// client, and sends their replies in order. It holds no thread while it waits.
//
// Events arrive on any thread. Each notes what happened and then, unless
// another thread is at it, drives the call as far as it can go. So the handler
// and the wire see one thread at a time, and no lock is held while they run.
// A thread with little stack left hands the driving to a worker.
class Call : public std::enable_shared_from_this<Call> {
 public:
  using Clock = std::chrono::steady_clock;

  // `wire` must live until its Close is called.
  Call(Resources& resources, std::unique_ptr<Handler> handler, Wire& wire);

  // Admits the call and reads its first request.
  void Start();

  void OnRequest(std::unique_ptr<Request> request);
  void OnEndOfInput();
  void OnWritten(bool ok);

  // Stops the work and finishes with `reason`, unless the outcome is settled.
  // It may come in place of Start.
  void Abort(absl::Status reason);

  // Since when the call has been waiting for its client, if it is.
  std::optional<Clock::time_point> StalledSince() const;

  // The handler's, once the call has finished.
  std::string Subject() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  enum class Input {
    kWanted,     // The wire is yet to be asked.
    kReading,    // The wire has been asked.
    kArrived,    // `request_` holds it; null stands for the end of input.
    kAccepting,  // The handler is reading it.
    kAccepted,
  };

  // A task, from its start until its replies are sent.
  struct Slot {
    std::optional<absl::StatusOr<Delivery>> delivery;  // Once it is computed.
    Replies replies;
    size_t sent = 0;
  };

  // Each of these takes one step, if it can, and says whether it did. They
  // release the lock around any work.
  bool AdvanceInput(Lock& lock);
  bool Deliver(Lock& lock);
  bool StartTask(Lock& lock);
  bool Send(Lock& lock);

  // Does not throw.
  void Drive(Lock& lock, bool on_worker = false);
  // False if this thread has done its share before the call has to wait.
  bool TakeSteps(Lock& lock);
  // Leaves the driving to a worker. False if the call has failed instead.
  bool HandOver(Lock& lock);
  void Accept();
  void EndAccepting(absl::StatusOr<Footprint> footprint);
  void Compute(Task& task, Slot& slot);
  // False if there are no workers to be had, which fails the call.
  template <typename Job>
  bool Submit(Lane lane, Lock& lock, Job job);
  void Finish(Lock& lock, std::optional<Reply> last);
  void Fail(absl::Status status);
  void RetireSentSlots();

  absl::Status ReserveRequired(int64_t bytes);
  int64_t BytesFor(size_t tasks) const;

  Resources& resources_;
  Wire& wire_;

  mutable std::mutex mutex_;  // Guards all below.
  Budget::Share admission_;
  Budget::Share memory_;
  const std::unique_ptr<Handler> handler_;
  // Null until the call first needs a worker. Only its driver touches them.
  std::shared_ptr<WorkerPool::Queue> chunk_queue_;
  std::shared_ptr<WorkerPool::Queue> long_queue_;
  Footprint footprint_;
  absl::Status status_;
  Input input_ = Input::kWanted;
  std::unique_ptr<Request> request_;
  std::list<Slot> slots_;
  size_t delivered_ = 0;  // So many slots, from the front, hold replies.
  bool idle_ = false;     // The handler is, until the next delivery.
  bool writing_ = false;
  bool driving_ = false;
  bool finished_ = false;
  Clock::time_point last_exchange_ = Clock::now();
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_CALL_H_
