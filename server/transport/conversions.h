// Between the server's own types and gRPC's.
#ifndef TENSORWELL_SERVER_TRANSPORT_CONVERSIONS_H_
#define TENSORWELL_SERVER_TRANSPORT_CONVERSIONS_H_

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <memory>

#include "absl/status/status.h"
#include "server/engine/handler.h"

namespace tensorwell::server {

// With at most 1 KiB of text: given much more, a client loses the code too.
grpc::Status ToGrpcStatus(const absl::Status& status);

// The body is shared, and released when gRPC has sent it.
grpc::ByteBuffer ToByteBuffer(Reply reply);

// Takes the bytes out of `buffer`.
std::unique_ptr<Request> TakeRequest(grpc::ByteBuffer& buffer);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_CONVERSIONS_H_
