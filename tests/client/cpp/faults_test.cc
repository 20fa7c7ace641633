// The client against servers that fail, and answer wrongly, on cue.
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <numeric>
#include <vector>

#include "client/cpp/client.h"
#include "tensorwell/v1/service.grpc.pb.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

constexpr int kTotal = 6;

// Serves kTotal results, one to a message: the letters from "a" on as uint8, or
// the determinants of 1 x 1 matrices.
class ScriptedServer final : public v1::TensorService::Service {
 public:
  struct Script {
    int messages_per_call = kTotal;
    grpc::StatusCode ending =
        grpc::UNAVAILABLE;  // Of a call that is cut short.
    int busy_calls = 0;
    std::function<void(v1::FillResponse&)> spoil = [](v1::FillResponse&) {};
  };

  explicit ScriptedServer(Script script) : script_(std::move(script)) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(),
                             &port_);
    server_ = builder.RegisterService(this).BuildAndStart();
  }

  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  int calls() const { return calls_; }

  Client Connect(const ClientOptions& options = {}) const {
    return Must(Client::Connect(address(), options));
  }

  grpc::Status Fill(grpc::ServerContext* context,
                    const v1::FillRequest* request,
                    grpc::ServerWriter<v1::FillResponse>* writer) override {
    if (++calls_ <= script_.busy_calls) {
      context->AddTrailingMetadata("grpc-retry-pushback-ms", "1");
      return {grpc::RESOURCE_EXHAUSTED, "busy"};
    }
    for (int64_t i = request->offset(); i < kTotal; ++i) {
      if (i - request->offset() == script_.messages_per_call) return Cut();
      v1::FillResponse response;
      response.set_offset(i);
      response.set_total(kTotal);
      response.mutable_tensor()->add_shape(kTotal);
      response.mutable_tensor()->set_dtype(v1::UINT8);
      response.mutable_tensor()->set_data(
          std::string(1, static_cast<char>('a' + i)));
      if (i == 3) script_.spoil(response);
      writer->Write(response);
    }
    return grpc::Status::OK;
  }

  // Call number n gets through n * messages_per_call matrices.
  grpc::Status StreamDet(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::DetResponse, v1::DetRequest>* stream)
      override {
    const int allowed = ++calls_ * script_.messages_per_call;
    v1::DetRequest request;
    stream->Read(&request);
    const std::string values =
        request.has_spec() ? "abcdef" : request.matrices().data();
    const auto& shape = request.matrices().shape();
    for (int i = 0; i < std::ssize(values); ++i) {
      if (i == allowed) return Cut();
      v1::DetResponse response;
      if (shape.empty()) response.add_shape(kTotal);
      if (!shape.empty())
        response.mutable_shape()->Add(shape.begin(), shape.end() - 2);
      response.set_offset(i);
      response.set_total(std::ssize(values));
      response.add_det(static_cast<unsigned char>(values[i]));
      response.add_sign(1);
      response.add_log_abs_det(0);
      *response.add_warnings() =
          FromJson<v1::DetWarning>(R"({"kind": "OUT_OF_RANGE", "count": 1})");
      response.mutable_warnings(0)->set_first(i);
      stream->Write(response);
    }
    return grpc::Status::OK;
  }

 private:
  grpc::Status Cut() const { return {script_.ending, "cut short"}; }

  const Script script_;
  std::atomic<int> calls_ = 0;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

absl::StatusOr<std::string> Letters(const Client& client) {
  std::string letters(kTotal, '?');
  absl::Status status = client.FillInto(
      v1::TensorSpec(),
      absl::Span<uint8_t>(reinterpret_cast<uint8_t*>(letters.data()), kTotal));
  if (!status.ok()) return status;
  return letters;
}

TEST(Faults, AFillResumesAtItsOffset) {
  for (const auto ending : {grpc::UNAVAILABLE, grpc::CANCELLED}) {
    ScriptedServer server({.messages_per_call = 2, .ending = ending});
    EXPECT_EQ(Must(Letters(server.Connect())), "abcdef");
    EXPECT_EQ(server.calls(), 3);
  }
}

TEST(Faults, OnlyPassingOverloadIsRetried) {
  ScriptedServer busy({.busy_calls = 2});
  EXPECT_EQ(Must(Letters(busy.Connect())), "abcdef");
  ScriptedServer refusing(
      {.messages_per_call = 0, .ending = grpc::RESOURCE_EXHAUSTED});
  EXPECT_TRUE(Refused(Letters(refusing.Connect()).status(), {"cut short"},
                      absl::StatusCode::kResourceExhausted));
  EXPECT_EQ(refusing.calls(), 1);
}

TEST(Faults, RetriesEndWithEitherTimeout) {
  ScriptedServer server({.messages_per_call = 0});
  EXPECT_TRUE(Refused(
      Letters(server.Connect({.resume_timeout = absl::Milliseconds(200)}))
          .status(),
      {"gave up", server.address()}, absl::StatusCode::kUnavailable));
  EXPECT_GT(server.calls(), 1);
  EXPECT_LT(server.calls(), 10);
  EXPECT_TRUE(Refused(
      Letters(server.Connect({.timeout = absl::Milliseconds(200)})).status(),
      {"200ms"}, absl::StatusCode::kDeadlineExceeded));
}

TEST(Faults, CallsTakeTurnsOverAListAndPassOverAFailingMember) {
  ScriptedServer first({});
  ScriptedServer second({});
  ScriptedServer failing({.messages_per_call = 0});
  const Client healthy =
      Must(Client::Connect(first.address() + ", " + second.address()));
  for (int i = 0; i < 6; ++i) Must(Letters(healthy));
  EXPECT_EQ(first.calls(), 3);
  EXPECT_EQ(second.calls(), 3);
  const Client mixed =
      Must(Client::Connect(first.address() + "," + failing.address(),
                           {.resume_timeout = absl::ZeroDuration()}));
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Must(Letters(mixed)), "abcdef");
  EXPECT_EQ(failing.calls(), 1);
}

TEST(Faults, AnAnswerThatIsNotWholeAndContiguousIsAnError) {
  using Response = v1::FillResponse;
  const std::function<void(Response&)> spoilers[] = {
      [](Response& r) { r.set_offset(4); },
      [](Response& r) { r.set_offset(2); },
      [](Response& r) { r.set_total(7); },
      [](Response& r) { r.mutable_tensor()->add_shape(1); },
      [](Response& r) { r.mutable_tensor()->set_dtype(v1::INT8); },
      [](Response& r) { r.mutable_tensor()->set_data("past the end"); }};
  for (const auto& spoil : spoilers) {
    ScriptedServer server({.spoil = spoil});
    EXPECT_TRUE(absl::IsDataLoss(Letters(server.Connect()).status()));
  }
  ScriptedServer early({.messages_per_call = 4, .ending = grpc::OK});
  EXPECT_TRUE(Refused(Letters(early.Connect()).status(), {"element 4"},
                      absl::StatusCode::kDataLoss));
}

TEST(Faults, DetOfASpecSkipsAnswersThatComeAgain) {
  ScriptedServer server({.messages_per_call = 2});
  const v1::DetResponse answer = Must(server.Connect().Det(v1::TensorSpec()));
  EXPECT_EQ(std::string(answer.det().begin(), answer.det().end()), "abcdef");
  EXPECT_EQ(answer.sign_size(), kTotal);
  EXPECT_EQ(server.calls(), 3);
}

TEST(Faults, DetOfDataResumesAtTheFirstUnansweredMatrix) {
  std::vector<uint8_t> values(5000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = i % 251;
  ScriptedServer server({.messages_per_call = 1000});
  const v1::DetResponse answer = Must(
      server.Connect().Det(TensorView::Of<uint8_t>({2, 2500, 1, 1}, values)));
  EXPECT_TRUE(std::vector<uint8_t>(answer.det().begin(), answer.det().end()) ==
              values);
  EXPECT_EQ(Shape(answer.shape().begin(), answer.shape().end()),
            (Shape{2, 2500}));
  EXPECT_EQ(server.calls(), 3);
}

TEST(Faults, AResumedDetWarnsOfEachMatrixOnce) {
  std::vector<int64_t> warned;
  const auto note = [&](const v1::DetResponse& part) {
    for (const auto& warning : part.warnings())
      warned.insert(warned.end(), warning.count(), warning.first());
    return absl::OkStatus();
  };
  std::vector<int64_t> all(kTotal);
  std::iota(all.begin(), all.end(), 0);
  const ScriptedServer repeating({.messages_per_call = 2});
  Must(repeating.Connect().DetChunks(v1::TensorSpec(), {}, note));
  EXPECT_EQ(std::exchange(warned, {}), all);

  // So many that the client streams them.
  const std::vector<uint8_t> values(5000);
  all.resize(values.size());
  std::iota(all.begin(), all.end(), 0);
  const ScriptedServer resuming({.messages_per_call = 1000});
  Must(resuming.Connect().DetChunks(
      Must(TensorSource::Of(TensorView::Of<uint8_t>({5000, 1, 1}, values))), {},
      note));
  EXPECT_EQ(warned, all);
}

TEST(Faults, DetThatEndsEarlyIsAnError) {
  ScriptedServer server({.messages_per_call = 4, .ending = grpc::OK});
  EXPECT_TRUE(Refused(server.Connect().Det(v1::TensorSpec()).status(),
                      {"matrix 4"}, absl::StatusCode::kDataLoss));
}

TEST(Faults, BadSettingsAreRefusedBeforeAnyCall) {
  for (const char* address :
       {"", "localhost", "http://localhost:1", "localhost:99999"}) {
    EXPECT_TRUE(Refused(Client::Connect(address).status(), {"HOST:PORT"}))
        << address;
  }
  ScriptedServer server({});
  EXPECT_TRUE(Refused(
      Client::Connect(server.address(), {.tls = ClientTls{.ca = "ca.pem"}})
          .status(),
      {"PEM"}));
  EXPECT_TRUE(
      Refused(Client::Connect(server.address(), {.tls = ClientTls{.key = "k"}})
                  .status(),
              {"both"}));
  EXPECT_TRUE(
      Refused(Letters(server.Connect({.token = "a\nb"})).status(), {"token"}));
  EXPECT_EQ(server.calls(), 0);
}

}  // namespace
}  // namespace tensorwell
