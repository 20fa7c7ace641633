#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_CONNECTION_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_CONNECTION_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "client/cpp/client.h"
#include "client/cpp/internal/conversation.h"

namespace tensorwell {

// How one attempt at a conversation ended.
struct Outcome {
  // Set if the engine is busy, and asks to be tried again after this long.
  std::optional<absl::Duration> retry_after() const;

  absl::Status status;
  // The error is the conversation's own, not the engine's or the network's.
  bool local = false;
};

// A client's way to an engine, remote or in this process. Safe on many threads.
class Connection {
 public:
  // Told the slice's shape and type, and how many elements were asked for.
  // Gives the memory to write them to.
  using FillTarget = absl::FunctionRef<absl::StatusOr<std::byte*>(
      ShapeView shape, const DTypeInfo& type, int64_t count)>;

  static Client NewClient(std::shared_ptr<Connection> connection) {
    return Client(std::move(connection));
  }

  virtual ~Connection() = default;

  // For a method call that begins now.
  absl::Time Deadline() const { return absl::Now() + options_.timeout; }

  // Sees `conversation` through, attempt after attempt.
  virtual absl::Status Run(Conversation& conversation, absl::Time deadline) = 0;

  // A fill into one piece of memory. This version copies each reply there.
  virtual absl::Status FillInto(const v1::FillRequest& request,
                                FillTarget target);

  virtual absl::Status CheckHealth() = 0;

  // Whether a conversation may lend memory in place of a message.
  virtual bool borrows() const { return false; }

 protected:
  explicit Connection(ClientOptions options) : options_(std::move(options)) {}

  const ClientOptions& options() const { return options_; }
  absl::Status TimedOut() const;

 private:
  const ClientOptions options_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_CONNECTION_H_
