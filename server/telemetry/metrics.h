#ifndef TENSORWELL_SERVER_TELEMETRY_METRICS_H_
#define TENSORWELL_SERVER_TELEMETRY_METRICS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/engine/resources.h"
#include "server/telemetry/call_record.h"
#include "server/transport/listen_address.h"

namespace tensorwell::server {

// Prometheus metrics, served over HTTP at /metrics. Safe on many threads.
class Metrics {
 public:
  // `resources` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Metrics>> Serve(
      const ListenAddress& address, const Resources& resources);

  virtual ~Metrics() = default;

  virtual int port() const = 0;
  virtual void CallEnded(const CallRecord& call) = 0;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TELEMETRY_METRICS_H_
