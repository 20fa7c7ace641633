#ifndef TENSORWELL_SERVER_TRANSPORT_LISTENER_H_
#define TENSORWELL_SERVER_TRANSPORT_LISTENER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/system/listen_address.h"

namespace grpc {
class Channel;
class Server;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace tensorwell::server {

struct ListenerOptions {
  std::optional<ListenAddress> address;  // None: in-process calls only.
  // Null: plaintext.
  std::shared_ptr<grpc::ServerCredentials> credentials = nullptr;
  grpc::Service* service = nullptr;  // Null: health and reflection alone.
  int64_t max_request_bytes = 0;
  std::chrono::seconds connection_age{0};
};

// A gRPC server with health and reflection, and with gRPC's defaults changed
// where they would hurt.
class Listener {
 public:
  static absl::StatusOr<std::unique_ptr<Listener>> Start(
      const ListenerOptions& options);

  Listener(std::unique_ptr<grpc::Server> server, std::string address);
  // Cancels all calls and waits for their reactors.
  ~Listener();

  const std::string& address() const { return address_; }
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  void ReportNotServing();

  // Stops accepting and tells clients to go away. After `wait_for_calls`, they
  // have `linger` to take what is still on its way and hang up; then the rest
  // is cut. Neither an idle client nor a health watch holds it up for longer.
  void Drain(std::chrono::milliseconds grace, std::chrono::milliseconds linger,
             absl::FunctionRef<void()> wait_for_calls);

 private:
  const std::unique_ptr<grpc::Server> server_;
  const std::string address_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_LISTENER_H_
