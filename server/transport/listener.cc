#include "server/transport/listener.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <climits>
#include <future>
#include <utility>

#include "core/base/status.h"
#include "server/transport/reflection.h"
#include "server/transport/service.h"

namespace tensorwell::server {
namespace {

// Reflection takes a thread per stream. The service's own calls take none.
constexpr int kMaxReflectionThreads = 64;

void Configure(const ListenerOptions& options, grpc::ServerBuilder& builder) {
  // However often a client pings, it keeps its calls.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(
      GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 100);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);

  if (options.connection_age.count() > 0) {
    builder.AddChannelArgument(
        GRPC_ARG_MAX_CONNECTION_AGE_MS,
        static_cast<int>(
            std::chrono::milliseconds(options.connection_age).count()));
  }

  // A connection keeps its read buffer, which one upload would grow to MiBs.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 64 << 10);

  // gRPC's refusal cannot name our flag, so it comes only well past our limit.
  builder.SetMaxReceiveMessageSize(static_cast<int>(std::min<int64_t>(
      2 * options.max_request_bytes + (int64_t{4} << 20), INT_MAX)));
  // gRPC inflates a message before it checks the size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);

  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxReflectionThreads));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(
    const ListenerOptions& options) {
  grpc::EnableDefaultHealthCheckService(true);
  TW_ASSIGN_OR_RETURN(auto acceptor, Acceptor::Bind(options.address));
  grpc::ServerBuilder builder;
  Configure(options, builder);
  std::vector<std::string> names = {"grpc.health.v1.Health"};
  if (options.service != nullptr) {
    builder.RegisterService(options.service);
    names.emplace_back(kServiceName);
  }
  auto reflection = NewReflectionServices(std::move(names));
  for (const auto& service : reflection) builder.RegisterService(service.get());
  using Experimental = grpc::ServerBuilder::experimental_type;
  const std::shared_ptr intake =
      builder.experimental().AddExternalConnectionAcceptor(
          Experimental::ExternalConnectionType::FROM_FD,
          options.credentials != nullptr ? options.credentials
                                         : grpc::InsecureServerCredentials());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return absl::InternalError("gRPC did not start");
  server->GetHealthCheckService()->SetServingStatus(kServiceName, true);

  auto listener = std::make_unique<Listener>(
      std::move(reflection), std::move(server), std::move(acceptor));
  const auto connected = [intake](int listening, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters
        parameters;
    parameters.listener_fd = listening;
    parameters.fd = connection;
    intake->HandleNewConnection(&parameters);
  };
  const auto starving = [self = listener.get(),
                         notify = options.starving](bool starved) {
    if (!notify) return;
    self->ReportServing(!starved);
    notify(starved);
  };
  listener->acceptor_->Start({connected, starving});
  return listener;
}

Listener::Listener(std::vector<std::unique_ptr<grpc::Service>> reflection,
                   std::unique_ptr<grpc::Server> server,
                   std::unique_ptr<Acceptor> acceptor)
    : reflection_(std::move(reflection)),
      server_(std::move(server)),
      acceptor_(std::move(acceptor)),
      address_(acceptor_->address()) {}

Listener::~Listener() {
  acceptor_.reset();
  server_->Shutdown(std::chrono::system_clock::now());
}

void Listener::ReportServing(bool serving) {
  server_->GetHealthCheckService()->SetServingStatus(serving);
}

void Listener::ReportShuttingDown() {
  server_->GetHealthCheckService()->Shutdown();
}

void Listener::Drain(std::chrono::milliseconds grace,
                     std::chrono::milliseconds linger,
                     absl::FunctionRef<void()> wait_for_calls) {
  acceptor_.reset();
  const auto deadline = std::chrono::system_clock::now() + grace;
  const std::future<void> closed = std::async(
      std::launch::async, [this, deadline] { server_->Shutdown(deadline); });
  wait_for_calls();
  if (closed.wait_for(linger) == std::future_status::timeout) {
    grpc_server_cancel_all_calls(server_->c_server());
  }
}

}  // namespace tensorwell::server
