#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <vector>

#include "client/cpp/remote/transport.h"
#include "server/engine/buffer_pool.h"
#include "tests/bench/service/drivers.h"
#include "tests/bench/service/harness.h"

namespace tensorwell::bench {
namespace {

constexpr int64_t kMessageBytes = server::kChunkBytes;
constexpr int kRounds = 31;

// Sends one ready-made message as many times as the method's name says.
class BareStream final : public grpc::ServerGenericBidiReactor {
 public:
  BareStream(const grpc::Slice& bytes, int64_t messages)
      : message_(&bytes, 1), left_(messages) {
    SendNext();
  }

 private:
  void SendNext() {
    if (left_-- == 0) return Finish(grpc::Status::OK);
    StartWrite(&message_);
  }
  void OnWriteDone(bool ok) override {
    if (!ok) left_ = 0;
    SendNext();
  }
  void OnDone() override { delete this; }

  const grpc::ByteBuffer message_;
  int64_t left_;
};

class BareService final : public grpc::CallbackGenericService {
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    return new BareStream(bytes_, std::stoll(context->method().substr(1)));
  }

  const grpc::Slice bytes_{std::string(kMessageBytes, 'x')};
};

// Receives the bytes unparsed, and copies them to `out` unless that is null.
void FetchBare(const std::shared_ptr<grpc::Channel>& channel, int64_t messages,
               std::byte* out) {
  grpc::CompletionQueue queue;
  const auto completed = [&queue] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  grpc::ClientContext context;
  const auto call = grpc::GenericStub(channel).PrepareCall(
      &context, absl::StrCat("/", messages), &queue);
  call->StartCall(&queue);
  completed();
  grpc::ByteBuffer message;
  std::vector<grpc::Slice> slices;
  while (call->Read(&message, &queue), completed()) {
    --messages;
    if (out == nullptr || !message.Dump(&slices).ok()) continue;
    for (const grpc::Slice& slice : slices) {
      out = std::copy_n(reinterpret_cast<const std::byte*>(slice.begin()),
                        slice.size(), out);
    }
  }
  grpc::Status status;
  call->Finish(&status, &queue);
  completed();
  Require(status.ok() && messages == 0, "the bare stream broke");
}

void Report(const char* work, double ours, double peer, const char* unit,
            const char* target) {
  std::printf("%-52s %8.2f %8.2f %-6s %6.2f  %s\n", work, ours, peer, unit,
              ours / peer, target);
}

void CompareStreams(const Client& client, double scale) {
  const ServerProcess bare("service_bench", {"bare-server"});
  // The client's own settings, without which this stream is often far slower.
  // The better of its two paces counts.
  const auto channel = OpenChannel(bare.address(), {}, Pace::kFastest).value();
  const auto paced = OpenChannel(bare.address(), {}, Pace::kReader).value();
  const auto messages = static_cast<int64_t>(512 * scale);
  const int64_t elements = messages * kMessageBytes / 4;
  const auto constant = Vector(R"({"constant": {"value": 1}})", elements);
  const auto uniform = Vector(R"({"uniform": {}})", elements);
  std::vector<std::byte> buffer(4 * elements);
  const auto into_buffer = [&](const v1::TensorSpec& spec) {
    Require(client.FillInto(spec, absl::MakeSpan(buffer)));
  };

  enum {
    kCore,
    kBare,
    kConstant,
    kUniform,
    kBareInto,
    kConstantInto,
    kUniformInto,
    kPaced,
    kPacedInto
  };
  std::vector<double> speed = InterleavedMedians(
      kRounds,
      {[&] { GenerateLocally(uniform, [](auto) {}); },
       [&] { FetchBare(channel, messages, nullptr); },
       [&] { Discard(client, constant); }, [&] { Discard(client, uniform); },
       [&] { FetchBare(channel, messages, buffer.data()); },
       [&] { into_buffer(constant); }, [&] { into_buffer(uniform); },
       [&] { FetchBare(paced, messages, nullptr); },
       [&] { FetchBare(paced, messages, buffer.data()); }});
  for (double& value : speed)
    value = static_cast<double>(buffer.size()) / value / 1e9;
  speed[kBare] = std::max(speed[kBare], speed[kPaced]);
  speed[kBareInto] = std::max(speed[kBareInto], speed[kPacedInto]);

  Report("constant, by chunks / bare stream", speed[kConstant], speed[kBare],
         "GB/s", ">= 0.8");
  Report("constant, into a buffer / bare stream into it", speed[kConstantInto],
         speed[kBareInto], "GB/s", ">= 0.8");
  Report("uniform, by chunks / slower of that and the core", speed[kUniform],
         std::min(speed[kBare], speed[kCore]), "GB/s", ">= 0.7");
  Report("uniform, into a buffer / slower of that and the core",
         speed[kUniformInto], std::min(speed[kBareInto], speed[kCore]), "GB/s",
         ">= 0.7");
}

void CompareRoundTrips(const Client& client, double scale) {
  const auto spec = Vector(R"({"uniform": {}})", 16);
  const std::vector<double> seconds = InterleavedMedians(
      static_cast<int>(5000 * scale),
      {[&] { Discard(client, spec); }, [&] { Require(client.CheckHealth()); }});
  Report("16-element fill / health check", 1e6 * seconds[0], 1e6 * seconds[1],
         "us", "<= 2");
}

void CompareSizes(const Client& client, double scale) {
  const auto elements = static_cast<int64_t>(0x1p25 * scale);
  const auto small = Vector(R"({"normal": {}})", elements);
  const auto large = Vector(R"({"normal": {}})", 10 * elements);
  const std::vector<double> seconds = InterleavedMedians(
      kRounds,
      {[&] { Discard(client, large); }, [&] { Discard(client, small); }});
  Report("ten times the normals / one time", seconds[0], seconds[1], "s",
         "<= 11");
}

void CompareThreads(const Client& two_threads, double scale) {
  const ServerProcess server(1);
  const Client one_thread = server.NewClient();
  const double elements = 0x1p28 * scale;
  v1::DescribeRequest request;
  *request.mutable_spec() =
      Vector(R"({"normal": {}})", static_cast<int64_t>(elements));
  request.set_statistics(true);
  const std::vector<double> seconds = InterleavedMedians(
      kRounds, {[&] { Require(two_threads.Describe(request).status()); },
                [&] { Require(one_thread.Describe(request).status()); }});
  Report("statistics of normals, 2 threads / 1 thread",
         elements / seconds[0] / 1e9, elements / seconds[1] / 1e9, "G/s",
         ">= 1.7");
}

}  // namespace

void ServeBareStream() {
  BareService service;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(),
                           &port);
  builder.RegisterCallbackGenericService(&service);
  const auto server = builder.BuildAndStart();
  std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;
  server->Wait();
}

void Wire(double scale) {
  const ServerProcess server(2);
  const Client client = Client::Connect(server.address()).value();
  std::printf("%-52s %8s %8s %-6s %6s  %s\n", "work / peer", "ours", "peer", "",
              "ratio", "target");
  CompareStreams(client, scale);
  CompareRoundTrips(client, scale);
  CompareSizes(client, scale);
  CompareThreads(client, scale);
}

}  // namespace tensorwell::bench
