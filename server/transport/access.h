#ifndef TENSORWELL_SERVER_TRANSPORT_ACCESS_H_
#define TENSORWELL_SERVER_TRANSPORT_ACCESS_H_

#include <array>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/server.h"

namespace grpc {
class CallbackServerContext;
class ServerCredentials;
}  // namespace grpc

namespace tensorwell::server {

// Who may call: TLS, client certificates and the bearer token. Both proofs are
// demanded per call and not at the handshake, which keeps health open.
class Access {
 public:
  // Reads and checks the files that `options` name.
  static absl::StatusOr<Access> Load(const ServerOptions& options);

  const std::shared_ptr<grpc::ServerCredentials>& credentials() const {
    return credentials_;
  }

  // UNAUTHENTICATED unless the call has shown all that is required.
  absl::Status Check(const grpc::CallbackServerContext& context) const;

 private:
  // Tokens are compared by digest, so that time does not tell even their
  // length.
  using Digest = std::array<unsigned char, 32>;
  static Digest DigestOf(absl::string_view token);

  Access() = default;

  absl::Status CheckToken(const grpc::CallbackServerContext& context) const;

  std::shared_ptr<grpc::ServerCredentials> credentials_;
  bool needs_certificate_ = false;
  std::optional<Digest> token_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_ACCESS_H_
