#include <atomic>
#include <chrono>
#include <cstdio>
#include <list>
#include <thread>
#include <vector>

#include "server/engine/buffer_pool.h"
#include "tests/bench/service/drivers.h"
#include "tests/bench/service/harness.h"

namespace tensorwell::bench {
namespace {

constexpr int kBulkCalls = 8;
// Slow enough that the pool, and not the wire, is what the bulk fills saturate.
constexpr char kBulkSpec[] = R"({"dtype": "FLOAT64", "truncated_normal": {}})";

// Fills that run for as long as this lives.
class BulkLoad {
 public:
  explicit BulkLoad(const ServerProcess& server) {
    for (int i = 0; i < kBulkCalls; ++i) {
      clients_.emplace_back([this, client = server.NewClient()](
                                const std::stop_token& stop) {
        client
            .FillChunks(Vector(kBulkSpec, int64_t{1} << 34),
                        [&](const Chunk& chunk) {
                          bytes_ += std::ssize(chunk.bytes);
                          return stop.stop_requested() ? absl::CancelledError()
                                                       : absl::OkStatus();
                        })
            .IgnoreError();
      });
    }
  }

  int64_t chunks() const { return bytes_ / server::kChunkBytes; }

 private:
  std::atomic<int64_t> bytes_ = 0;
  std::list<std::jthread> clients_;
};

void Sample(const Client& client, int64_t elements, int calls,
            std::vector<double>& ms) {
  const auto spec = Vector(R"({"normal": {}})", elements);
  for (int i = 0; i < calls; ++i) {
    // Calls come at odd moments, not each on the heels of the last.
    std::this_thread::sleep_for(std::chrono::microseconds(i * 397 % 2000));
    ms.push_back(1e3 * Seconds([&] { Discard(client, spec); }));
  }
}

}  // namespace

void Latency(double scale) {
  constexpr int kThreads = 2;
  constexpr int kRounds = 4;
  const int calls = std::max(5, static_cast<int>(250 * scale));
  const ServerProcess server(kThreads);
  const Client client = server.NewClient();

  struct Row {
    int64_t elements;
    std::vector<double> idle = {};
    std::vector<double> loaded = {};
  };
  // The first two are answered inline, the last on the pool.
  Row rows[] = {{16}, {4096}, {16384}};
  double loaded_seconds = 0;
  int64_t chunks = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (Row& row : rows) Sample(client, row.elements, calls, row.idle);
    const BulkLoad load(server);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    chunks -= load.chunks();
    loaded_seconds += Seconds([&] {
      for (Row& row : rows) Sample(client, row.elements, calls, row.loaded);
    });
    chunks += load.chunks();
  }
  Require(chunks > 0, "the bulk fills did not run");

  const double chunk_ms =
      1e3 * loaded_seconds * kThreads / static_cast<double>(chunks);
  std::printf("%d bulk fills on %d threads; a chunk takes %.2f ms\n",
              kBulkCalls, kThreads, chunk_ms);
  std::printf(
      "elements  idle median     p99  loaded median     p99 (ms)  added chunk "
      "times\n");
  for (const Row& row : rows) {
    const double idle = Quantile(row.idle, 0.5);
    const double loaded = Quantile(row.loaded, 0.5);
    std::printf("%8d %12.2f %7.2f %14.2f %7.2f %23.2f\n",
                static_cast<int>(row.elements), idle, Quantile(row.idle, 0.99),
                loaded, Quantile(row.loaded, 0.99), (loaded - idle) / chunk_ms);
  }
}

}  // namespace tensorwell::bench
