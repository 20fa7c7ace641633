#include "client/cpp/in_process/in_process.h"

#include <memory>

#include "core/base/status.h"
#include "server/server.h"

namespace tensorwell {

absl::StatusOr<Client> InProcessClient(const ClientOptions& options) {
  struct Service {
    std::unique_ptr<Server> server;
    std::shared_ptr<grpc::Channel> channel;
  };
  ServerOptions server_options;
  TW_ASSIGN_OR_RETURN(server_options.limits, LimitsFromEnvironment());
  const auto service = std::make_shared<Service>();
  TW_ASSIGN_OR_RETURN(service->server, Server::Start(server_options));
  service->channel = service->server->InProcessChannel();
  // Whoever holds this pointer to the channel keeps the server alive too.
  return Client::FromChannel({service, service->channel.get()}, options);
}

}  // namespace tensorwell
