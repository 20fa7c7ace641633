// Starting, listening, logs, metrics and shutting down.
#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <gtest/gtest.h>

#include <sstream>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"
#include "server/program/flags.h"
#include "server/transport/conversions.h"
#include "server/transport/listen_address.h"
#include "tests/server/service/served.h"
#include "tests/server/support/eventually.h"
#include "tests/server/support/expected_bytes.h"
#include "tests/server/support/temporary_folder.h"
#include "tests/support/expect.h"

namespace tensorwell::server {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using testing::HasSubstr;
using testing::Not;

TEST(ListenTest, ATakenPortOrSocketIsAnErrorThatNamesIt) {
  const TemporaryFolder folder;
  for (const std::string& address :
       {std::string("127.0.0.1:0"), "unix:" + folder.path() + "/s"}) {
    ServerOptions options;
    options.listen = address;
    const auto first = Serve(options);
    options.listen = first->address();
    EXPECT_TRUE(Refused(Server::Start(options).status(), {first->address()},
                        absl::StatusCode::kUnavailable));
    EXPECT_TRUE(Ping(Dial(first->address())).ok());
  }
  const auto holder = Serve();
  ServerOptions options;
  options.listen = "127.0.0.1:0";
  options.metrics_listen = holder->address();
  EXPECT_TRUE(Refused(Server::Start(options).status(),
                      {"--metrics-listen", holder->address()},
                      absl::StatusCode::kUnavailable));
}

TEST(ListenTest, KnowsWhichAddressesAreLocal) {
  for (const char* text :
       {"127.0.0.1:1", "127.8.0.1:0", "localhost:1", "[::1]:1", "unix:s"}) {
    EXPECT_TRUE(Must(ListenAddress::Parse(text)).is_local()) << text;
  }
  for (const char* text :
       {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.example:1"}) {
    EXPECT_FALSE(Must(ListenAddress::Parse(text)).is_local()) << text;
  }
  for (const char* text :
       {"50051", ":50051", "localhost", "a:65536", "::1", "http://a:1"}) {
    EXPECT_TRUE(
        Refused(ListenAddress::Parse(text).status(), {text, "HOST:PORT"}));
  }
}

// Runs one good call, with `name` in its spec, and one bad one.
std::vector<std::string> CallLines(LogFormat format, const std::string& name) {
  std::ostringstream log;
  ServerOptions options;
  options.log = &log;
  options.log_format = format;
  {
    const auto server = Serve(options);
    v1::FillRequest request = FillOf(5);
    request.mutable_spec()->set_name(name);
    EXPECT_TRUE(OpenFill(Dial(server->address()), request).Finish().ok());
    EXPECT_FALSE(OpenFill(Dial(server->address()), FillOf(-5)).Finish().ok());
  }
  std::vector<std::string> lines =
      absl::StrSplit(log.str(), '\n', absl::SkipEmpty());
  EXPECT_THAT(lines.at(0), HasSubstr("2 threads on 127.0.0.1:"));
  lines.erase(lines.begin());
  if (lines.at(0).find("OK") == std::string::npos)
    std::swap(lines[0], lines.at(1));
  return lines;
}

constexpr char kAwkwardName[] = "a\"}\n\x1b[2J\u2028{%v}";

TEST(LogTest, OneLinePerCallWhateverItsText) {
  const auto lines = CallLines(LogFormat::kText, kAwkwardName);
  ASSERT_EQ(lines.size(), 2);
  EXPECT_THAT(lines[0], HasSubstr(R"(info call method="Fill" code="OK")"));
  EXPECT_THAT(lines[0], testing::MatchesRegex("[ -~]*float32\\[5][ -~]*"));
  EXPECT_THAT(lines[1], HasSubstr(R"(code="INVALID_ARGUMENT")"));
}

TEST(LogTest, JsonLinesParse) {
  const auto lines = CallLines(LogFormat::kJson, kAwkwardName);
  ASSERT_EQ(lines.size(), 2);
  const auto good = FromJson<google::protobuf::Struct>(lines[0]).fields();
  EXPECT_EQ(good.at("level").string_value(), "info");
  EXPECT_EQ(good.at("method").string_value(), "Fill");
  EXPECT_GT(good.at("sent").number_value(), 20);
  EXPECT_THAT(good.at("subject").string_value(), HasSubstr("{%v}"));
  const auto bad = FromJson<google::protobuf::Struct>(lines[1]).fields();
  EXPECT_THAT(bad.at("error").string_value(), HasSubstr("-5"));
}

TEST(MetricsTest, CountCallsAndBytesUnderLabelsOfOurOwn) {
  ServerOptions options;
  options.metrics_listen = "127.0.0.1:0";
  const auto server = Serve(options);
  const Channel channel = Dial(server->address());
  v1::FillRequest request = FillOf(250'000);
  request.mutable_spec()->set_name("users-text");
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(OpenFill(channel, request).Finish().ok());
  request.set_offset(-1);
  EXPECT_FALSE(OpenFill(channel, request).Finish().ok());

  const auto calls = [&](const std::string& code) {
    return Metric(*server, R"(tensorwell_calls_total{code=")" + code +
                               R"(",method="Fill"})");
  };
  EXPECT_TRUE(Eventually(
      [&] { return calls("OK") == 2 && calls("INVALID_ARGUMENT") == 1; }));
  EXPECT_NEAR(Metric(*server, R"(tensorwell_sent_bytes_total{method="Fill"})"),
              2e6, 1e4);
  EXPECT_EQ(Metric(*server,
                   R"(tensorwell_call_duration_seconds_count{method="Fill"})"),
            3);
  EXPECT_THAT(Scrape(*server), Not(HasSubstr("users-text")));
}

TEST(ShutdownTest, ReportsNotServingAndLetsARunningCallFinish) {
  ServerOptions options;
  options.health_listen = "127.0.0.1:0";
  const auto server = Serve(options);
  const Channel probe = Dial(server->health_address());
  const Channel idle = Dial(server->address());
  ASSERT_TRUE(Must(IsServing(idle, "tensorwell.v1.TensorService")));
  const Channel busy = Dial(server->address());
  OpenFill fill(busy, FillOf(8'000'000));
  ASSERT_TRUE(fill.ReadOne());

  // A grace that would outlast the test's time limit, were it waited out.
  const std::jthread stopper([&] { server->Shutdown(3600s); });
  EXPECT_TRUE(Eventually([&] { return !Must(IsServing(probe)); }));
  EXPECT_TRUE(Eventually([&] { return !Ping(Dial(server->address())).ok(); }));
  ExpectWholeOrResumable(fill, FillOf(8'000'000));
}

TEST(ShutdownTest, ACallThatIsNotItsConnectionsLastEndsWhole) {
  const auto server = Serve();
  const Channel channel = Dial(server->address());
  OpenFill fill(channel, FillOf(8'000'000));
  OpenFill last(channel, FillOf(kEndless));
  ASSERT_TRUE(fill.ReadOne() && last.ReadOne());
  const std::jthread stopper([&] { server->Shutdown(3600s); });
  EXPECT_TRUE(Eventually([&] { return !Ping(Dial(server->address())).ok(); }));
  EXPECT_EQ(fill.Finish(), absl::OkStatus());
  EXPECT_TRUE(fill.bytes() == ExpectedBytes(FillOf(8'000'000)));
  last.context().TryCancel();
}

TEST(ShutdownTest, CancelsWhatOutlastsTheGrace) {
  const auto server = Serve();
  OpenFill fill(Dial(server->address()), FillOf(kEndless));
  ASSERT_TRUE(fill.ReadOne());
  server->Shutdown(50ms);
  server->Shutdown();
  EXPECT_FALSE(fill.Finish().ok());
}

TEST(StatusTest, IsCutBetweenCharacters) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += "\u00e9";
  EXPECT_EQ(ToGrpcStatus(absl::InvalidArgumentError(text)).error_message(),
            text.substr(0, 1020) + "...");
}

absl::StatusOr<Invocation> Parse(std::vector<const char*> arguments) {
  arguments.insert(arguments.begin(), "tensorwell-server");
  return ParseFlags(static_cast<int>(arguments.size()), arguments.data());
}

TEST(FlagsTest, AFlagWinsOverItsVariable) {
  EXPECT_EQ(Must(Parse({})).options.listen, "127.0.0.1:50051");
  setenv("TENSORWELL_MAX_MEMORY_BYTES", "1GiB", /*overwrite=*/1);
  setenv("TENSORWELL_LOG_FORMAT", "JSON", /*overwrite=*/1);
  const ServerOptions from_variables = Must(Parse({})).options;
  const Invocation from_flags =
      Must(Parse({"--max-memory-bytes=2MiB", "--grace-seconds", "7"}));
  unsetenv("TENSORWELL_MAX_MEMORY_BYTES");
  unsetenv("TENSORWELL_LOG_FORMAT");
  EXPECT_EQ(from_variables.limits.max_memory_bytes, 1 << 30);
  EXPECT_EQ(from_variables.log_format, LogFormat::kJson);
  EXPECT_EQ(from_flags.options.limits.max_memory_bytes, 2 << 20);
  EXPECT_EQ(from_flags.grace, 7s);
}

TEST(FlagsTest, ABadValueNamesItsFlag) {
  for (const char* flag :
       {"--max-calls", "--threads", "--log-format", "--grace-seconds"}) {
    EXPECT_TRUE(Refused(Parse({flag, "many"}).status(), {flag}));
  }
  EXPECT_TRUE(Refused(Parse({"--token-file", ""}).status(), {"--token-file"}));
  EXPECT_TRUE(
      Refused(Server::Start(Must(Parse({"--threads=-1"})).options).status(),
              {"--threads"}));
}

TEST(FlagsTest, ABadVariableIsNotIgnored) {
  for (const char* flag :
       {"--max-calls", "--threads", "--log-format", "--grace-seconds"}) {
    const std::string variable = EnvironmentVariableFor(flag);
    setenv(variable.c_str(), "many", /*overwrite=*/1);
    EXPECT_TRUE(Refused(Parse({}).status(), {flag}));
    unsetenv(variable.c_str());
  }
}

}  // namespace
}  // namespace tensorwell::server
