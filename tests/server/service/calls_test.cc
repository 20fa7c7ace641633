// Streaming, cancellation, deadlines, backpressure and limits, over loopback.
#include <grpcpp/channel.h>
#include <gtest/gtest.h>

#include <list>
#include <random>
#include <thread>

#include "server/engine/buffer_pool.h"
#include "tests/server/service/served.h"
#include "tests/server/support/eventually.h"
#include "tests/server/support/expected_bytes.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr char kRetryTrailer[] = "grpc-retry-pushback-ms";

// One server for all these tests: each must leave it with nothing in hand.
class CallsTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    ServerOptions options;
    options.metrics_listen = "127.0.0.1:0";
    server_ = Serve(options);
  }
  static void TearDownTestSuite() { server_.reset(); }

  void TearDown() override {
    for (const char* series :
         {"tensorwell_calls_in_flight", "tensorwell_memory_bytes",
          R"(tensorwell_queue_depth{pool="chunk"})",
          R"(tensorwell_queue_depth{pool="long"})"}) {
      EXPECT_TRUE(Eventually([&] { return Metric(*server_, series) == 0; }))
          << series;
    }
  }

  static inline std::unique_ptr<Server> server_;
  const Channel channel_ = Dial(server_->address());
};

TEST_F(CallsTest, AStockClientGetsTheCoresBytes) {
  for (const int64_t elements : {0, 1, 256, 257, 20'000, 3'000'001}) {
    OpenFill fill(channel_, FillOf(elements));
    EXPECT_TRUE(fill.Finish().ok());
    EXPECT_TRUE(fill.bytes() == ExpectedBytes(FillOf(elements)));
  }
}

TEST_F(CallsTest, ARefusalNamesItsLimitInATrailer) {
  OpenFill fill(channel_, FillOf(int64_t{1} << 60));
  EXPECT_TRUE(absl::IsResourceExhausted(fill.Finish()));
  const auto& trailers = fill.context().GetServerTrailingMetadata();
  ASSERT_EQ(trailers.count("tensorwell-limit"), 1);
  EXPECT_EQ(trailers.find("tensorwell-limit")->second, "--max-call-bytes");
}

TEST_F(CallsTest, StreamDetAnswersWhileInputFlows) {
  grpc::ClientContext context;
  const auto stream = Stub(channel_).StreamDet(&context);
  v1::DetRequest request;
  for (const int extent : {3, 1, 1})
    request.mutable_matrices()->add_shape(extent);
  for (int i = 0; i < 3; ++i) {
    request.mutable_matrices()->add_doubles(i + 5);
    ASSERT_TRUE(stream->Write(request));
    v1::DetResponse response;
    ASSERT_TRUE(stream->Read(&response));
    EXPECT_EQ(response.offset(), i);
    EXPECT_EQ(response.det(0), i + 5);
    request.Clear();
  }
  stream->WritesDone();
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(CallsTest, SurvivesCancellationAtRandomMoments) {
  const v1::FillRequest fill = FillOf(400'000);
  const std::string expected = ExpectedBytes(fill);
  const auto piece = FromJson<v1::DetRequest>(
      R"({"matrices": {"shape": [9999, 2, 2], "doubles": [1, 2, 3, 4, 5]}})");
  const auto client = [&](const Channel& channel, unsigned seed) {
    std::mt19937 random(seed);
    const auto cancel_soon = [&random](grpc::ClientContext& context) {
      return std::jthread([&context, delay = random() % 3000] {
        std::this_thread::sleep_for(std::chrono::microseconds(delay));
        context.TryCancel();
      });
    };
    for (int round = 0; round < 25; ++round) {
      OpenFill open(channel, fill);
      grpc::ClientContext describe;
      grpc::ClientContext upload;
      const std::jthread cancellers[] = {cancel_soon(open.context()),
                                         cancel_soon(describe),
                                         cancel_soon(upload)};

      const auto stream = Stub(channel).StreamDet(&upload);
      for (v1::DetResponse answer;
           stream->Write(piece) && stream->Read(&answer);) {
      }
      EXPECT_EQ(stream->Finish().error_code(), grpc::CANCELLED);
      v1::DescribeResponse described;
      EXPECT_EQ(Stub(channel)
                    .Describe(&describe, EndlessDescribe(), &described)
                    .error_code(),
                grpc::CANCELLED);
      const absl::Status status = open.Finish();
      EXPECT_TRUE(status.ok() || absl::IsCancelled(status)) << status;
      EXPECT_TRUE(expected.starts_with(open.bytes()));
    }
  };
  const std::jthread clients[] = {
      std::jthread(client, channel_, 1), std::jthread(client, channel_, 2),
      std::jthread(client, Dial(server_->address()), 3)};
}

TEST_F(CallsTest, ADeadlineStopsTheWork) {
  grpc::ClientContext context;
  ASSERT_TRUE(Ping(channel_).ok());
  context.set_deadline(std::chrono::system_clock::now() + 300ms);
  v1::DescribeResponse response;
  EXPECT_EQ(Stub(channel_)
                .Describe(&context, EndlessDescribe(), &response)
                .error_code(),
            grpc::DEADLINE_EXCEEDED);
  EXPECT_TRUE(Eventually([] {
    return Metric(*server_,
                  R"(tensorwell_calls_total{code="DEADLINE_EXCEEDED",)"
                  R"(method="Describe"})") == 1;
  }));
}

TEST_F(CallsTest, ALongFactorisationNoticesCancellation) {
  grpc::ClientContext context;
  const auto stream = Stub(channel_).StreamDet(&context);
  stream->Write(
      FromJson<v1::DetRequest>(R"({"spec": {"shape": [100000, 1500, 1500]}})"));
  EXPECT_TRUE(Eventually(
      [] { return Metric(*server_, "tensorwell_memory_bytes") > 1e7; }));
  EXPECT_TRUE(OpenFill(channel_, FillOf(100'000)).Finish().ok());
  context.TryCancel();
  EXPECT_EQ(stream->Finish().error_code(), grpc::CANCELLED);
}

TEST_F(CallsTest, StalledReadersCostAFewChunksEachAndStarveNobody) {
  constexpr int kReaders = 8;
  std::list<OpenFill> stalled;
  for (int i = 0; i < kReaders; ++i) {
    ASSERT_TRUE(stalled.emplace_back(Dial(server_->address()), FillOf(kEndless))
                    .ReadOne());
  }
  EXPECT_TRUE(OpenFill(channel_, FillOf(1'000'000)).Finish().ok());
  EXPECT_EQ(Metric(*server_, "tensorwell_calls_in_flight"), kReaders);
  EXPECT_LT(Metric(*server_, "tensorwell_memory_bytes"),
            kReaders * 4.2 * server::kChunkBytes);
}

TEST_F(CallsTest, ALongErrorIsCutAndKeepsItsCode) {
  v1::FillRequest request = FillOf(1);
  for (int i = 0; i < 63; ++i) request.mutable_spec()->add_shape(INT64_MAX);
  const absl::Status status = OpenFill(channel_, request).Finish();
  EXPECT_TRUE(Refused(status, {"shape"}));
  EXPECT_LE(status.message().size(), 1024);
}

TEST_F(CallsTest, AClientThatPingsOftenKeepsASilentCall) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 100);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + 4500ms);
  Stub stub(
      Dial(server_->address(), grpc::InsecureChannelCredentials(), arguments));
  EXPECT_EQ(stub.StreamDet(&context)->Finish().error_code(),
            grpc::DEADLINE_EXCEEDED);
}

std::unique_ptr<Server> ServeWith(const Limits& limits) {
  ServerOptions options;
  options.limits = limits;
  return Serve(options);
}

TEST(OverloadTest, OneCallTooManyIsAskedToRetryWhileHealthAnswers) {
  const auto server = ServeWith({.max_calls = 1});
  const Channel channel = Dial(server->address());
  {
    OpenFill first(channel, FillOf(kEndless));
    ASSERT_TRUE(first.ReadOne());
    OpenFill second(channel, FillOf(1));
    EXPECT_TRUE(Refused(second.Finish(),
                        {"--max-calls", "TENSORWELL_MAX_CALLS"}, kExhausted));
    EXPECT_EQ(second.context().GetServerTrailingMetadata().count(kRetryTrailer),
              1);
    EXPECT_TRUE(Must(IsServing(channel)));
  }
  ASSERT_TRUE(Eventually([&] { return Ping(channel).ok(); }));
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(Ping(channel).ok());
}

TEST(OverloadTest, ALargeRequestIsRefusedForGoodWithItsFlag) {
  const auto server = ServeWith({.max_request_bytes = 5 << 20});
  const Channel channel = Dial(server->address());
  v1::FillRequest request = FillOf(1);
  request.mutable_spec()->set_name(std::string((5 << 20) - 100, 'n'));
  EXPECT_TRUE(OpenFill(channel, request).Finish().ok());
  request.mutable_spec()->set_name(std::string(5 << 20, 'n'));
  OpenFill fill(channel, request);
  EXPECT_TRUE(Refused(fill.Finish(), {"--max-request-bytes"}, kExhausted));
  EXPECT_EQ(fill.context().GetServerTrailingMetadata().count(kRetryTrailer), 0);
}

TEST(OverloadTest, StalledReadersAndSilentWritersAreDropped) {
  const auto server = ServeWith({.max_calls = 2, .max_stall_seconds = 1});
  const Channel channel = Dial(server->address());
  OpenFill reader(channel, FillOf(kEndless));
  ASSERT_TRUE(reader.ReadOne());
  grpc::ClientContext context;
  EXPECT_EQ(Stub(channel).StreamDet(&context)->Finish().error_code(),
            grpc::CANCELLED);
  EXPECT_TRUE(Eventually([&] {
    OpenFill first(channel, FillOf(kEndless));
    return first.ReadOne() && Ping(channel).ok();
  }));
  EXPECT_TRUE(absl::IsCancelled(reader.Finish()));
}

TEST(ConnectionAgeTest, ARunningCallOutlivesItsConnectionsAge) {
  ServerOptions options;
  options.connection_age = 1s;
  const auto server = Serve(options);
  const Channel channel = Dial(server->address());
  OpenFill fill(channel, FillOf(8'000'000));
  ASSERT_TRUE(fill.ReadOne());
  OpenFill last(channel, FillOf(kEndless));
  ASSERT_TRUE(last.ReadOne());
  EXPECT_TRUE(channel->WaitForStateChange(
      GRPC_CHANNEL_READY, std::chrono::system_clock::now() + 30s));
  EXPECT_EQ(fill.Finish(), absl::OkStatus());
  EXPECT_TRUE(Ping(channel).ok());
}

TEST(ConnectionAgeTest, AConnectionsLastCallEndsWholeOrCanResume) {
  ServerOptions options;
  options.connection_age = 1s;
  const auto server = Serve(options);
  const Channel channel = Dial(server->address());
  OpenFill fill(channel, FillOf(8'000'000));
  ASSERT_TRUE(fill.ReadOne());
  EXPECT_TRUE(channel->WaitForStateChange(
      GRPC_CHANNEL_READY, std::chrono::system_clock::now() + 30s));
  ExpectWholeOrResumable(fill, FillOf(8'000'000));
}

}  // namespace
}  // namespace tensorwell
