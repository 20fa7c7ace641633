#include "tests/server/service/served.h"

#include <arpa/inet.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>
#include <utility>

#include "core/base/status.h"
#include "tests/server/support/expected_bytes.h"
#include "tests/support/expect.h"

namespace tensorwell {

std::unique_ptr<Server> Serve(ServerOptions options) {
  if (options.listen == ServerOptions().listen) options.listen = "127.0.0.1:0";
  options.threads = 2;
  return Must(Server::Start(options));
}

Channel Dial(const std::string& address,
             const std::shared_ptr<grpc::ChannelCredentials>& credentials,
             grpc::ChannelArguments arguments) {
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

v1::FillRequest FillOf(int64_t elements) {
  v1::FillRequest request;
  request.mutable_spec()->add_shape(elements);
  request.set_encoding(v1::RAW);
  return request;
}

v1::DescribeRequest EndlessDescribe() {
  v1::DescribeRequest request;
  request.mutable_spec()->add_shape(kEndless);
  request.set_sha256(true);
  return request;
}

OpenFill::OpenFill(const Channel& channel, const v1::FillRequest& request)
    : reader_(Stub(channel).Fill(&context_, request)) {}

OpenFill::~OpenFill() {
  if (reader_ == nullptr) return;
  context_.TryCancel();
  Finish().IgnoreError();
}

bool OpenFill::ReadOne() {
  v1::FillResponse response;
  if (!reader_->Read(&response)) return false;
  bytes_ += response.tensor().data();
  return true;
}

absl::Status OpenFill::Finish() {
  while (ReadOne()) {
  }
  return FromGrpc(std::exchange(reader_, nullptr)->Finish());
}

void ExpectWholeOrResumable(OpenFill& fill, v1::FillRequest request) {
  const std::string expected = ExpectedBytes(request);
  const absl::Status status = fill.Finish();
  std::string bytes = fill.bytes();
  if (!status.ok()) {
    EXPECT_TRUE(absl::IsUnavailable(status)) << status;
    EXPECT_GT(bytes.size(), expected.size() / 4) << "it was cut at once";
    request.set_offset(std::ssize(bytes) / 4);
    const auto replica = Serve();
    OpenFill rest(Dial(replica->address()), request);
    EXPECT_EQ(rest.Finish(), absl::OkStatus());
    bytes += rest.bytes();
  }
  EXPECT_TRUE(bytes == expected);
}

absl::Status Ping(const Channel& channel, const std::string& authorization) {
  grpc::ClientContext context;
  if (!authorization.empty())
    context.AddMetadata("authorization", authorization);
  v1::GetInfoResponse info;
  return FromGrpc(Stub(channel).GetInfo(&context, {}, &info));
}

// gRPC installs no header for these messages. Each has one field, number 1.
absl::StatusOr<bool> IsServing(const Channel& channel,
                               const std::string& service) {
  const grpc::Slice name(
      std::string{'\x0a', static_cast<char>(service.size())} + service);
  const grpc::ByteBuffer request(&name, 1);
  grpc::ByteBuffer response;
  grpc::ClientContext context;
  std::promise<grpc::Status> done;
  grpc::GenericStub(channel).UnaryCall(
      &context, "/grpc.health.v1.Health/Check", {}, &request, &response,
      [&done](const grpc::Status& status) { done.set_value(status); });
  TW_RETURN_IF_ERROR(FromGrpc(done.get_future().get()));
  grpc::Slice answer;
  TW_RETURN_IF_ERROR(FromGrpc(response.DumpToSingleSlice(&answer)));
  return std::string(answer.begin(), answer.end()) == "\x08\x01";
}

std::string Scrape(const Server& server) {
  const std::string& address = server.metrics_address();
  sockaddr_in target = {};
  target.sin_family = AF_INET;
  target.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  target.sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1)));
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  const std::string request = "GET /metrics HTTP/1.0\r\n\r\n";
  std::string page;
  if (connect(connection, reinterpret_cast<sockaddr*>(&target),
              sizeof target) == 0 &&
      write(connection, request.data(), request.size()) > 0) {
    char block[4096];
    for (ssize_t size; (size = read(connection, block, sizeof block)) > 0;) {
      page.append(block, size);
    }
  }
  close(connection);
  return page;
}

double Metric(const Server& server, const std::string& series) {
  const std::string page = Scrape(server);
  const size_t at = page.find("\n" + series + " ");
  return at == std::string::npos
             ? -1
             : std::stod(page.substr(at + series.size() + 2));
}

}  // namespace tensorwell
