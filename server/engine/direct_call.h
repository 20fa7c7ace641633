#ifndef TENSORWELL_SERVER_ENGINE_DIRECT_CALL_H_
#define TENSORWELL_SERVER_ENGINE_DIRECT_CALL_H_

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "server/engine/call.h"
#include "server/engine/handler.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// A call from this process: the engine's second transport, beside gRPC. A small
// one is done, on the caller's thread, by the time that the constructor
// returns. For one thread at a time.
//
//   DirectCall call(resources, NewFillHandler(resources), request_bytes);
//   while (call.Await() == DirectCall::kReply) Use(call.reply());
//   return call.status();
class DirectCall {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  enum Event {
    kReply,         // reply() holds it, until the next Await.
    kWantsRequest,  // StreamDet and Check do. Answer: Send or EndInput.
    kFinished,      // status() holds the outcome.
    kTimedOut,      // The call goes on.
  };

  // `request` is the first message, serialised.
  DirectCall(Resources& resources, std::unique_ptr<Handler> handler,
             std::string request);
  // Cancels the call, and waits until none of its tasks runs.
  ~DirectCall();

  DirectCall(const DirectCall&) = delete;
  DirectCall& operator=(const DirectCall&) = delete;

  Event Await(Deadline deadline = Deadline::max());

  void Send(std::string request);
  // Gives Check the raw elements of its next operand that has none, with no
  // copy. They must outlive this object.
  void Lend(absl::Span<const std::byte> elements);
  void EndInput();

  const Reply& reply() const { return reply_; }
  const absl::Status& status() const { return status_; }

 private:
  class Mailbox;

  bool forked() const;

  const int forks_;
  std::unique_ptr<Mailbox> mailbox_;
  std::shared_ptr<Call> call_;
  Reply reply_;
  bool reply_is_unanswered_ = false;
  bool finished_ = false;
  absl::Status status_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_DIRECT_CALL_H_
