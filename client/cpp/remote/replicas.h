#ifndef TENSORWELL_CLIENT_CPP_REMOTE_REPLICAS_H_
#define TENSORWELL_CLIENT_CPP_REMOTE_REPLICAS_H_

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "client/cpp/client.h"
#include "client/cpp/internal/conversation.h"

namespace tensorwell {

// The servers behind a client, and the policy for trying them again. Safe on
// many threads.
class Connection {
 public:
  static absl::StatusOr<std::shared_ptr<Connection>> Dial(
      absl::string_view addresses, const ClientOptions& options);

  // The ways to one address. A channel connects when it is first used.
  struct Channels {
    std::shared_ptr<grpc::Channel> fastest;
    std::shared_ptr<grpc::Channel> at_readers_pace;
  };

  // `address` is empty for channels that were not dialled here.
  Connection(std::string address, std::vector<Channels> channels,
             ClientOptions options);

  // For a method call that begins now.
  absl::Time Deadline() const { return absl::Now() + options_.timeout; }

  // Sees `conversation` through, attempt after attempt.
  absl::Status Run(Conversation& conversation, absl::Time deadline);

  // Gives each address one attempt, until one answers.
  absl::Status RunWithoutWaiting(Conversation& conversation);

 private:
  absl::Status Run(Conversation& conversation, absl::Time deadline,
                   absl::Duration patience);

  // Adds the likely cause and its fix to an error of gRPC's own.
  absl::Status Explain(const absl::Status& status) const;

  const std::string address_;
  const std::vector<Channels> channels_;
  const ClientOptions options_;
  std::atomic<size_t> next_channel_;
  // Until a server has been there, a failure means a wrong address, and waiting
  // would not mend it.
  std::atomic<bool> reached_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_REMOTE_REPLICAS_H_
