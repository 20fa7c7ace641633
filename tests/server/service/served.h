// A real server on a free loopback port, and gRPC's own stub to call it with.
#ifndef TENSORWELL_TESTS_SERVER_SERVICE_SERVED_H_
#define TENSORWELL_TESTS_SERVER_SERVICE_SERVED_H_

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/server.h"
#include "tensorwell/v1/service.grpc.pb.h"

namespace tensorwell {

using Stub = v1::TensorService::Stub;
using Channel = std::shared_ptr<grpc::Channel>;

// With two threads, and on a free port in place of the default one.
std::unique_ptr<Server> Serve(ServerOptions options = {});

// On a connection of its own.
Channel Dial(const std::string& address,
             const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                 grpc::InsecureChannelCredentials(),
             grpc::ChannelArguments arguments = {});

absl::Status FromGrpc(const grpc::Status& status);

// A raw float32 fill.
v1::FillRequest FillOf(int64_t elements);
inline constexpr int64_t kEndless = int64_t{1} << 37;

// A Describe that would take minutes.
v1::DescribeRequest EndlessDescribe();

// A Fill that is read only as the test asks. It is cancelled on destruction.
class OpenFill {
 public:
  OpenFill(const Channel& channel, const v1::FillRequest& request);
  ~OpenFill();

  bool ReadOne();
  // Reads the rest.
  absl::Status Finish();

  const std::string& bytes() const { return bytes_; }
  grpc::ClientContext& context() { return context_; }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v1::FillResponse>> reader_;
  std::string bytes_;
};

// What is promised of the last call on a connection that is due to close: it
// ends OK, or UNAVAILABLE within a socket's buffers of its end. Its bytes are
// right either way, and another server gives the rest from its offset.
void ExpectWholeOrResumable(OpenFill& fill, v1::FillRequest request);

// The status of a GetInfo, with this authorization header if any.
absl::Status Ping(const Channel& channel,
                  const std::string& authorization = "");

// Whether the standard health service says that `service` is serving.
absl::StatusOr<bool> IsServing(const Channel& channel,
                               const std::string& service = "");

// The page of metrics.
std::string Scrape(const Server& server);

// The value of the series whose line starts with `series`, or -1.
double Metric(const Server& server, const std::string& series);

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SERVER_SERVICE_SERVED_H_
