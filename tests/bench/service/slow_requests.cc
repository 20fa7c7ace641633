#include <chrono>
#include <cstdio>
#include <list>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/engine/handler.h"
#include "tests/bench/service/drivers.h"
#include "tests/bench/service/harness.h"

namespace tensorwell::bench {
namespace {

constexpr int kWorkers = 2;
constexpr double kMostAddedChunkTimes = 3;
constexpr double kMostSecondsToStop = 0.1;

struct SlowRequest {
  const char* name;
  std::function<absl::Status(const Client&)> send;
};

// Each element that is read alone descends a tree of 62 levels.
v1::TensorSpec DeepFixedSum() {
  return ParseSpec(R"({"shape": ["4000000000000000000"], "dtype": "INT64",
      "fixed_sum": {"sum_int": "6000000000000000000", "max": 3}})")
      .value();
}

absl::Status DescribeScatteredElements(const Client& client) {
  v1::DescribeRequest request;
  *request.mutable_spec() = DeepFixedSum();
  request.add_slice()->set_step(40'000'000'000);
  request.set_sha256(true);
  return client.Describe(request).status();
}

absl::Status DetOfFixedSum(const Client& client) {
  const v1::TensorSpec spec =
      ParseSpec(R"({"shape": [1000000000, 4, 4], "dtype": "INT64",
      "fixed_sum": {"sum_int": "6000000000000000000", "max": 750000000}})")
          .value();
  return client.DetChunks(
      spec, {}, [](const v1::DetResponse&) { return absl::OkStatus(); });
}

// Every rule nearly matches every name, at each of its positions.
absl::Status PlanUnderManyRules(const Client& client) {
  v1::PlanRequest request;
  v1::ModelPlan& model = *request.mutable_model();
  for (int i = 0; i < 250; ++i) {
    v1::ModelTensor& tensor = *model.add_tensors();
    tensor.set_name(absl::StrCat(std::string(200, 'a'), i));
    tensor.set_dtype(v1::FLOAT32);
  }
  for (int i = 0; i < 3000; ++i) {
    auto& rule = *model.add_rules();
    rule.set_pattern(absl::StrCat("*", std::string(20, 'a'), "?b", i, "*"));
    rule.set_keep(true);
  }
  return client.Plan(request).status();
}

// Of a fill that is just large enough to need a worker.
double MedianFillSeconds(const Client& client, int calls) {
  const v1::TensorSpec spec = Vector(R"({"normal": {}})", 4096);
  std::vector<double> seconds(calls);
  for (int i = 0; i < calls; ++i) {
    std::this_thread::sleep_for(std::chrono::microseconds(i * 397 % 2000));
    seconds[i] = Seconds([&] { Discard(client, spec); });
  }
  return Quantile(seconds, 0.5);
}

Client ClientWithTimeout(const ServerProcess& server, absl::Duration timeout) {
  return Client::FromChannel(server.NewChannel(), {.timeout = timeout});
}

double MedianFillSecondsBeside(const SlowRequest& slow,
                               const ServerProcess& server, int calls) {
  std::list<std::jthread> senders;
  for (int i = 0; i < kWorkers; ++i) {
    senders.emplace_back([&](const std::stop_token& stop) {
      const Client client = ClientWithTimeout(server, absl::Seconds(2));
      while (!stop.stop_requested()) slow.send(client).IgnoreError();
    });
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  return MedianFillSeconds(server.NewClient(), calls);
}

// The CPU time that the server uses after the request's deadline has passed.
double SecondsToStop(const SlowRequest& slow, const ServerProcess& server) {
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const absl::Status status =
      slow.send(ClientWithTimeout(server, absl::Milliseconds(200)));
  const double at_deadline = server.CpuSeconds();
  Require(absl::IsDeadlineExceeded(status),
          absl::StrCat(slow.name, " was not slow: ", status.ToString()));
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return server.CpuSeconds() - at_deadline;
}

}  // namespace

void SlowRequests(double scale) {
  const int calls = std::max(5, static_cast<int>(500 * scale));
  const ServerProcess server(kWorkers);
  const double idle = MedianFillSeconds(server.NewClient(), calls);
  std::printf("a small fill takes %.2f ms alone; a chunk time is %.0f ms\n",
              1e3 * idle, 1e3 * server::kChunkSeconds);
  std::printf(
      "beside    median (ms)  added chunk times  work after the deadline "
      "(ms)\n");
  bool met = true;
  for (const SlowRequest& slow :
       {SlowRequest{"Describe", DescribeScatteredElements},
        {"Det", DetOfFixedSum},
        {"Plan", PlanUnderManyRules}}) {
    const double loaded = MedianFillSecondsBeside(slow, server, calls);
    const double added = (loaded - idle) / server::kChunkSeconds;
    const double to_stop = SecondsToStop(slow, server);
    std::printf("%-9s %11.2f %18.2f %29.1f\n", slow.name, 1e3 * loaded, added,
                1e3 * to_stop);
    met = met && added <= kMostAddedChunkTimes && to_stop <= kMostSecondsToStop;
  }
  Require(met, "a slow request held a worker for too long");
}

}  // namespace tensorwell::bench
