// The engine behind gRPC, with health, metrics and a log.
#ifndef TENSORWELL_SERVER_SERVER_H_
#define TENSORWELL_SERVER_SERVER_H_

#include <chrono>
#include <memory>
#include <ostream>
#include <string>

#include "absl/status/statusor.h"
#include "server/engine/limits.h"
#include "server/engine/machine.h"

namespace tensorwell {

enum class LogFormat { kText, kJson };

struct ServerOptions {
  // HOST:PORT, where port 0 picks a free one, or unix:PATH.
  std::string listen = "127.0.0.1:50051";
  // HOST:PORT of a plaintext port that serves health alone, for probes that
  // cannot speak TLS.
  std::string health_listen;
  // HOST:PORT of an HTTP port that serves /metrics.
  std::string metrics_listen;

  // Workers in each of the two pools. 0: the CPUs that this process may use.
  int threads = 0;
  Limits limits = LimitsThatFit(server::AvailableMemory());

  // PEM files. The first two turn TLS on; the third asks every client for a
  // certificate that it has signed.
  std::string tls_cert_file;
  std::string tls_key_file;
  std::string tls_client_ca_file;
  // Holds the bearer token that every TensorService call must carry.
  std::string token_file;

  // If not null, gets one line per call. It must outlive the server.
  std::ostream* log = nullptr;
  LogFormat log_format = LogFormat::kText;

  // After this long, clients are asked to connect anew, which is when they find
  // new replicas. Running calls go on. 0: never.
  std::chrono::seconds connection_age{300};
};

class Server {
 public:
  // Returns once the server is answering.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);

  // Cancels the calls that are left, as Shutdown with no grace does.
  ~Server();

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Where it listens, with the port that it got. Empty if it does not.
  const std::string& address() const;
  const std::string& health_address() const;
  const std::string& metrics_address() const;

  // Reports not-serving, refuses new calls, gives running ones `grace` to
  // finish and cancels the rest. Later calls of it do nothing.
  void Shutdown(std::chrono::milliseconds grace = {});

 private:
  class Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_SERVER_SERVER_H_
