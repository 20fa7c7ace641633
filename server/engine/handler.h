// What an RPC must say to be run by a Call: how to read its requests, and how
// to cut its work into tasks. Threads, order, memory, backpressure and
// cancellation are the Call's business.
#ifndef TENSORWELL_SERVER_ENGINE_HANDLER_H_
#define TENSORWELL_SERVER_ENGINE_HANDLER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace tensorwell::server {

// A request message as it came off the wire.
class Request {
 public:
  virtual ~Request() = default;
  virtual int64_t size() const = 0;
  // At most once. False if the bytes are no such message.
  virtual bool ParseInto(google::protobuf::MessageLite& message) = 0;
  // In place of a message, a caller in this process may lend Check the elements
  // of an operand, which then outlive the call.
  virtual std::optional<absl::Span<const std::byte>> lent() const {
    return std::nullopt;
  }
};

// A serialised response message: `head`, then a body that is never copied.
struct Reply {
  std::string head;
  std::shared_ptr<const std::byte> body = nullptr;
  int64_t body_size = 0;

  int64_t size() const { return static_cast<int64_t>(head.size()) + body_size; }
};
using Replies = std::vector<Reply>;

enum class Lane {
  kInline,  // Up to Scheduling::inline_seconds: no worker is woken.
  kChunk,   // Milliseconds.
  kLong,    // Work that cannot be cut that small.
};

// How long a task on Lane::kChunk is meant to take.
inline constexpr double kChunkSeconds = 2e-3;

// The last step of a task. Deliveries run one at a time, in the order of their
// tasks, and never beside Next, so they may change the handler. A null one has
// nothing to do.
using Delivery = std::function<absl::StatusOr<Replies>()>;

struct Task {
  Lane lane;
  // Runs beside other tasks and beside the handler's methods. If it finds more
  // work than suits its lane, it may fail with DEADLINE_EXCEEDED: `if_too_long`
  // then runs in its place, on Lane::kLong.
  std::function<absl::StatusOr<Delivery>()> compute;
  std::function<absl::StatusOr<Delivery>()> if_too_long = nullptr;
};

// The next request must be accepted first.
struct NeedsInput {};
// Nothing can start before a delivery. With none to come, the call is complete.
struct Idle {};
using Step = std::variant<Task, NeedsInput, Idle>;

// Memory that a call uses, in bytes.
struct Footprint {
  int64_t held = 0;      // For as long as it runs.
  int64_t per_task = 0;  // From a task's start until its replies are sent.
  // If set, the request is not yet accepted. This is the rest of that work,
  // which is for Lane::kLong, and gives the true footprint.
  std::function<absl::StatusOr<Footprint>()> rest = nullptr;
};

// Its methods are called one at a time. It outlives its tasks.
class Handler {
 public:
  virtual ~Handler() = default;

  // Reads the first request, and one more after each NeedsInput. It may run
  // beside a delivery.
  virtual absl::StatusOr<Footprint> Accept(Request& request) = 0;

  // In place of Accept, when the client has sent its last request.
  virtual absl::Status EndInput() { return absl::OkStatus(); }

  virtual Step Next() = 0;

  // What was asked for, in one line for the log. Empty if it was refused.
  virtual std::string Subject() const { return ""; }

  // These two are safe on any thread. Once the call is cancelled, no result of
  // a task is used, so a long one should give up.
  void Cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> cancelled_ = false;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLER_H_
