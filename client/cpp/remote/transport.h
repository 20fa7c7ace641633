// All that the client asks of gRPC.
#ifndef TENSORWELL_CLIENT_CPP_REMOTE_TRANSPORT_H_
#define TENSORWELL_CLIENT_CPP_REMOTE_TRANSPORT_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/client.h"
#include "client/cpp/internal/connection.h"

namespace tensorwell {

// True of loopback addresses and Unix sockets.
bool IsLocal(absl::string_view address);

// A channel that balances calls over all that `address` resolves to.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    const std::string& address, const std::optional<ClientTls>& tls, Pace pace);

// Whether a channel from OpenChannel has a connection by `deadline`.
bool AwaitConnection(grpc::Channel& channel, absl::Time deadline);

// Makes one attempt at `conversation`, on the calling thread.
Outcome Attempt(const std::shared_ptr<grpc::Channel>& channel,
                const std::string& token, absl::Time deadline,
                Conversation& conversation);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_REMOTE_TRANSPORT_H_
