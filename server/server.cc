#include "server/server.h"

#include <grpcpp/impl/service_type.h>

#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "core/base/variables.h"
#include "core/base/version.h"
#include "server/engine/machine.h"
#include "server/engine/resources.h"
#include "server/telemetry/log.h"
#include "server/telemetry/metrics.h"
#include "server/transport/access.h"
#include "server/transport/listen_address.h"
#include "server/transport/listener.h"
#include "server/transport/open_calls.h"
#include "server/transport/service.h"

namespace tensorwell {
namespace {

using server::Access;
using server::ListenAddress;
using server::Listener;
using server::Metrics;

constexpr std::chrono::seconds kMaxConnectionAge = std::chrono::days(20);

absl::Status CheckOptions(const ServerOptions& options) {
  if (options.threads < 0 || options.threads > server::kMaxThreads) {
    return Invalid("--threads (", options.threads, ") must be from 1 to ",
                   server::kMaxThreads, ", or 0 for the number of CPUs");
  }
  if (options.connection_age.count() < 0 ||
      options.connection_age > kMaxConnectionAge) {
    return Invalid("--connection-age-seconds (", options.connection_age.count(),
                   ") must be from 0 to ", kMaxConnectionAge.count());
  }
  return CheckLimits(options.limits);
}

}  // namespace

// Members are in the order in which they depend on each other.
class Server::Parts {
 public:
  Parts(const ServerOptions& options, Access access)
      : log(options.log, options.log_format),
        access(std::move(access)),
        resources(
            options.threads > 0 ? options.threads : server::AvailableCpus(),
            options.limits),
        open_calls(std::chrono::seconds(options.limits.max_stall_seconds)) {
    for (const std::string& warning : UnknownVariableWarnings()) {
      log.Warn(warning);
    }
    resources.workers();  // A lack of threads should show now, not in a call.
  }

  absl::Status ServeMetrics(const std::string& text) {
    if (text.empty()) return absl::OkStatus();
    TW_ASSIGN_OR_RETURN(const auto address, ListenAddress::Parse(text));
    TW_ASSIGN_OR_RETURN(metrics, Metrics::Serve(address, resources));
    metrics_address = address.WithPort(metrics->port());
    log.Info(absl::StrCat("metrics on http://", metrics_address, "/metrics"));
    return absl::OkStatus();
  }

  absl::Status ServeCalls(const ServerOptions& options) {
    TW_ASSIGN_OR_RETURN(const auto address,
                        ListenAddress::Parse(options.listen));
    service =
        server::NewService({resources, access, open_calls, log, metrics.get()});
    TW_ASSIGN_OR_RETURN(
        listener,
        Listener::Start(
            {.address = address,
             .credentials = access.credentials(),
             .service = service.get(),
             .max_request_bytes = options.limits.max_request_bytes,
             .connection_age = options.connection_age,
             .starving = [this](bool starved) { OnStarving(starved); }}));
    log.Info(absl::StrCat("Tensorwell ", Version(), " with ", resources.threads,
                          " threads on ", listener->address()));
    if (health_listener) {
      health_listener->ReportServing(true);
      log.Info(absl::StrCat("health on ", health_address));
    }
    if (!address.is_local() && options.tls_cert_file.empty()) {
      log.Warn(absl::StrCat(
          listener->address(), " can be reached from other machines",
          options.token_file.empty()
              ? " with no TLS and no token; see --tls-cert and --token-file"
              : ", and the token travels in plain text; see --tls-cert"));
    }
    return absl::OkStatus();
  }

  absl::Status ServeHealth(const std::string& text) {
    if (text.empty()) return absl::OkStatus();
    TW_ASSIGN_OR_RETURN(const auto address, ListenAddress::Parse(text));
    TW_ASSIGN_OR_RETURN(health_listener, Listener::Start({.address = address}));
    health_listener->ReportServing(false);
    health_address = health_listener->address();
    return absl::OkStatus();
  }

  void OnStarving(bool starved) const {
    if (health_listener) health_listener->ReportServing(!starved);
    if (starved) {
      log.Warn(
          "out of file descriptors, so new connections wait; close idle ones, "
          "or raise the limit on open files");
    } else {
      log.Info("accepting connections again");
    }
  }

  void Shutdown(std::chrono::milliseconds grace) {
    log.Info("shutting down");
    listener->ReportShuttingDown();
    if (health_listener) health_listener->ReportShuttingDown();
    // A call is over once the kernel has its last bytes, which a slow client
    // may be seconds from having read.
    const std::chrono::seconds linger(open_calls.empty() ? 1 : 5);
    listener->Drain(grace, linger, [&] { open_calls.WaitUntilEmpty(grace); });
  }

  const server::Log log;
  const Access access;
  server::Resources resources;
  server::OpenCalls open_calls;
  std::unique_ptr<Metrics> metrics;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<Listener> health_listener;
  std::unique_ptr<Listener> listener;
  std::string metrics_address;
  std::string health_address;
  std::once_flag shut_down;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  TW_RETURN_IF_ERROR(CheckOptions(options));
  TW_ASSIGN_OR_RETURN(Access access, Access::Load(options));
  auto parts = std::make_unique<Parts>(options, std::move(access));
  TW_RETURN_IF_ERROR(InContext("--metrics-listen",
                               parts->ServeMetrics(options.metrics_listen)));
  TW_RETURN_IF_ERROR(
      InContext("--health-listen", parts->ServeHealth(options.health_listen)));
  TW_RETURN_IF_ERROR(InContext("--listen", parts->ServeCalls(options)));
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() = default;

const std::string& Server::address() const {
  return parts_->listener->address();
}

const std::string& Server::health_address() const {
  return parts_->health_address;
}

const std::string& Server::metrics_address() const {
  return parts_->metrics_address;
}

void Server::Shutdown(std::chrono::milliseconds grace) {
  std::call_once(parts_->shut_down, [&] { parts_->Shutdown(grace); });
}

}  // namespace tensorwell
