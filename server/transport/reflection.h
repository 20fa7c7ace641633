// gRPC's reflection, with the comments of the protos.
#ifndef TENSORWELL_SERVER_TRANSPORT_REFLECTION_H_
#define TENSORWELL_SERVER_TRANSPORT_REFLECTION_H_

#include <memory>
#include <string>
#include <vector>

namespace grpc {
class Service;
}

namespace tensorwell::server {

// One for each version of the protocol. They list themselves and `services`.
std::vector<std::unique_ptr<grpc::Service>> NewReflectionServices(
    std::vector<std::string> services);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_REFLECTION_H_
