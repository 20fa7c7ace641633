#ifndef TENSORWELL_SERVER_TRANSPORT_SERVICE_H_
#define TENSORWELL_SERVER_TRANSPORT_SERVICE_H_

#include <memory>

#include "server/engine/resources.h"
#include "server/telemetry/log.h"
#include "server/telemetry/metrics.h"
#include "server/transport/access.h"
#include "server/transport/open_calls.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace tensorwell::server {

inline constexpr char kServiceName[] = "tensorwell.v1.TensorService";

// All of it outlives the service.
struct ServiceParts {
  Resources& resources;
  const Access& access;
  OpenCalls& open_calls;
  const Log& log;
  Metrics* metrics;  // May be null.
};

// TensorService on gRPC's callback API. It moves bytes between gRPC and a Call.
std::unique_ptr<grpc::Service> NewService(const ServiceParts& parts);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_SERVICE_H_
