#ifndef TENSORWELL_SERVER_TRANSPORT_LISTENER_H_
#define TENSORWELL_SERVER_TRANSPORT_LISTENER_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/transport/acceptor.h"

namespace grpc {
class Server;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace tensorwell::server {

struct ListenerOptions {
  ListenAddress address;
  // Null: plaintext.
  std::shared_ptr<grpc::ServerCredentials> credentials = nullptr;
  grpc::Service* service = nullptr;  // Null: health and reflection alone.
  int64_t max_request_bytes = 0;
  std::chrono::seconds connection_age{0};
  // If set, told what Acceptor::Callbacks are, and the listener's health
  // follows that too.
  std::function<void(bool starved)> starving = nullptr;
};

// A gRPC server with health and reflection, and with gRPC's defaults changed
// where they would hurt.
class Listener {
 public:
  static absl::StatusOr<std::unique_ptr<Listener>> Start(
      const ListenerOptions& options);

  Listener(std::vector<std::unique_ptr<grpc::Service>> reflection,
           std::unique_ptr<grpc::Server> server,
           std::unique_ptr<Acceptor> acceptor);
  // Cancels all calls and waits for their reactors.
  ~Listener();

  const std::string& address() const { return address_; }

  void ReportServing(bool serving);
  // Not serving, for good.
  void ReportShuttingDown();

  // Stops accepting and tells clients to go away. After `wait_for_calls`, they
  // have `linger` to take what is still on its way and hang up; then the rest
  // is cut. Neither an idle client nor a health watch holds it up for longer.
  void Drain(std::chrono::milliseconds grace, std::chrono::milliseconds linger,
             absl::FunctionRef<void()> wait_for_calls);

 private:
  const std::vector<std::unique_ptr<grpc::Service>> reflection_;
  const std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
  const std::string address_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_LISTENER_H_
