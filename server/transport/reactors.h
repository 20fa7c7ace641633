// gRPC's four kinds of reactor, each as the Wire of a Call. A reactor deletes
// itself when gRPC is done with it.
#ifndef TENSORWELL_SERVER_TRANSPORT_REACTORS_H_
#define TENSORWELL_SERVER_TRANSPORT_REACTORS_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <memory>

#include "absl/strings/string_view.h"
#include "server/engine/handler.h"
#include "server/transport/service.h"

namespace tensorwell::server {

struct NewCall {
  const ServiceParts& parts;
  grpc::CallbackServerContext& context;
  absl::string_view method;
  std::unique_ptr<Handler> handler;
};

grpc::ServerUnaryReactor* StartUnary(NewCall call,
                                     const grpc::ByteBuffer& request,
                                     grpc::ByteBuffer& response);

grpc::ServerWriteReactor<grpc::ByteBuffer>* StartServerStream(
    NewCall call, const grpc::ByteBuffer& request);

grpc::ServerReadReactor<grpc::ByteBuffer>* StartClientStream(
    NewCall call, grpc::ByteBuffer& response);

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* StartTwoWayStream(
    NewCall call);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_REACTORS_H_
