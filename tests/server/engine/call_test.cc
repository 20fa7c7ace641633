#include "server/engine/call.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <list>
#include <random>
#include <thread>

#include "core/base/details.h"
#include "tests/server/support/eventually.h"
#include "tests/server/support/local_call.h"
#include "tests/support/expect.h"

namespace tensorwell::server {
namespace {

bool IsBusy(const absl::Status& status) {
  return !DetailOf(status, kRetryDetail).empty();
}

struct Script {
  int tasks = 1'000'000;
  // If above 0, each so many tasks need a request of their own.
  int tasks_per_request = 0;
  bool silent = false;  // Tasks have no replies.
  Footprint footprint = {.held = 1000, .per_task = 100};
  std::function<Lane(int)> lane = [](int) { return Lane::kChunk; };
  std::function<absl::Status(int, const Handler&)> work =
      [](int, const Handler&) { return absl::OkStatus(); };
};

// Task i replies with the text of i.
class Counter final : public Handler {
 public:
  explicit Counter(Script script) : script_(std::move(script)) {}

  absl::StatusOr<Footprint> Accept(Request&) override {
    allowed_ += script_.tasks_per_request > 0 ? script_.tasks_per_request
                                              : script_.tasks;
    return script_.footprint;
  }

  absl::Status EndInput() override { return Invalid("too few requests"); }

  Step Next() override {
    if (next_ == script_.tasks) return Idle{};
    if (next_ == allowed_) return NeedsInput{};
    const int i = next_++;
    return Task{script_.lane(i), [this, i]() -> absl::StatusOr<Delivery> {
                  TW_RETURN_IF_ERROR(script_.work(i, *this));
                  return [this, i] {
                    EXPECT_EQ(delivered_++, i);
                    return script_.silent ? Replies{}
                                          : Replies{{std::to_string(i)}};
                  };
                }};
  }

 private:
  const Script script_;
  int allowed_ = 0;
  int next_ = 0;
  int delivered_ = 0;
};

LocalCall Start(Resources& resources, Script script,
                std::vector<std::string> requests = {""}) {
  return {resources, std::make_unique<Counter>(std::move(script)),
          std::move(requests)};
}

// Reads to the end, and checks that nothing is missing or out of order.
int CountReplies(auto&& call) {
  int count = 0;
  while (const auto reply = call.Receive()) {
    EXPECT_EQ(*reply, std::to_string(count++));
  }
  return count;
}

bool AllReturned(const Resources& resources) {
  return Eventually([&] {
    return resources.calls.used() == 0 && resources.memory.used() == 0 &&
           resources.workers().chunk_pool.waiting_jobs() == 0;
  });
}

TEST(CallTest, HoldsBackRepliesUntilEarlierTasksEnd) {
  Resources resources(3, {});
  std::latch later_ones_done(2);
  std::atomic<bool> first_done = false;
  LocalCall call =
      Start(resources, {.tasks = 3, .work = [&](int i, const auto&) {
                          if (i > 0) later_ones_done.count_down();
                          if (i == 0) later_ones_done.wait();
                          if (i == 0) first_done = true;
                          return absl::OkStatus();
                        }});
  EXPECT_EQ(call.Receive(), "0");
  EXPECT_TRUE(first_done);
  EXPECT_TRUE(call.Wait().ok());
}

TEST(CallTest, InlineTasksNeedNoWorker) {
  Resources resources(1, {});
  resources.workers().chunk_pool.Join();
  LocalCall call =
      Start(resources, {.tasks = 9, .lane = [](int) { return Lane::kInline; }});
  EXPECT_EQ(CountReplies(call), 9);
}

TEST(CallTest, ACallThatAlwaysHasWorkReadyKeepsNoThreadToItself) {
  Resources resources(1, {});
  LocalCall endless =
      Start(resources, {.tasks = INT32_MAX, .silent = true, .lane = [](int) {
                          return Lane::kInline;
                        }});
  EXPECT_EQ(CountReplies(Start(resources, {.tasks = 50})), 50);
  endless.Cancel();
  EXPECT_TRUE(absl::IsCancelled(endless.Wait()));
}

TEST(CallTest, AStalledReaderCostsAFewTasksAndNoThread) {
  Resources resources(1, {});
  std::atomic<int> computed = 0;
  LocalCall stalled = Start(resources, {.work = [&](int, const auto&) {
                              ++computed;
                              return absl::OkStatus();
                            }});
  LocalCall other = Start(resources, {.tasks = 500});
  EXPECT_EQ(CountReplies(other), 500);
  EXPECT_LE(computed, 3);
  EXPECT_LE(resources.memory.used(), 1300);
  EXPECT_TRUE(stalled.call().StalledSince().has_value());
}

TEST(CallTest, LongWorkNeitherBlocksChunksNorCountsAsAStall) {
  Resources resources(1, {});
  std::atomic<int> started = 0;
  LocalCall slow =
      Start(resources, {.lane = [](int) { return Lane::kLong; },
                        .work =
                            [&](int, const Handler& handler) {
                              ++started;
                              Eventually([&] { return handler.cancelled(); });
                              return absl::CancelledError();
                            }});
  ASSERT_TRUE(Eventually([&] { return started == 1; }));
  EXPECT_EQ(CountReplies(Start(resources, {.tasks = 50})), 50);
  EXPECT_FALSE(slow.call().StalledSince().has_value());
  slow.Cancel();
  EXPECT_TRUE(absl::IsCancelled(slow.Wait()));
  resources.workers().long_pool.Join();
  EXPECT_EQ(resources.workers().long_pool.waiting_jobs(), 0);
}

TEST(CallTest, ALackOfMemoryBetweenTasksEndsOnlyTheCall) {
  Resources resources(2, {});
  {
    LocalCall call = Start(resources, {.lane = [](int i) {
                             if (i == 20) throw std::bad_alloc();
                             return Lane::kChunk;
                           }});
    EXPECT_LE(CountReplies(call), 20);
    EXPECT_TRUE(absl::IsResourceExhausted(call.Wait()));
  }
  EXPECT_TRUE(AllReturned(resources));
  EXPECT_EQ(CountReplies(Start(resources, {.tasks = 50})), 50);
}

TEST(CallTest, NothingIsSentPastAFailedTask) {
  Resources resources(2, {});
  LocalCall call =
      Start(resources, {.work = [](int i, const auto&) {
              return i == 20 ? Invalid("twenty") : absl::OkStatus();
            }});
  EXPECT_LE(CountReplies(call), 20);
  EXPECT_TRUE(Refused(call.Wait(), {"twenty"}));
}

TEST(CallTest, RunningOutOfMemoryEndsOnlyThatCall) {
  Resources resources(1, {});
  LocalCall call =
      Start(resources, {.work = [](int, const auto&) -> absl::Status {
              throw std::bad_alloc();
            }});
  EXPECT_TRUE(Refused(call.Wait(), {"out of memory"}, kExhausted));
  EXPECT_EQ(CountReplies(Start(resources, {.tasks = 5})), 5);
}

TEST(CallTest, RefusesOneCallTooManyAsBusy) {
  Resources resources(1, {.max_calls = 1});
  LocalCall first = Start(resources, {.tasks = 10});
  const absl::Status status = Start(resources, {}).Wait();
  EXPECT_TRUE(Refused(status, {"--max-calls"}, kExhausted));
  EXPECT_TRUE(IsBusy(status));
  EXPECT_TRUE(first.Wait().ok());
  EXPECT_TRUE(Start(resources, {.tasks = 1}).Wait().ok());
}

TEST(CallTest, TellsMemoryThatIsBusyFromMemoryThatIsLacking) {
  Resources resources(4, {.max_memory_bytes = 1000});
  const Script large = {.tasks = 40, .footprint = {.per_task = 600}};
  LocalCall first = Start(resources, large);
  EXPECT_TRUE(IsBusy(Start(resources, large).Wait()));
  EXPECT_EQ(resources.memory.used(), 600);
  EXPECT_EQ(CountReplies(first), 40);

  const absl::Status status =
      Start(resources, {.footprint = {.held = 1001}}).Wait();
  EXPECT_TRUE(Refused(status, {"1001", "--max-memory-bytes"}, kExhausted));
  EXPECT_FALSE(IsBusy(status));
}

TEST(CallTest, RefusesALargeRequestAndReportsMissingOnes) {
  Resources resources(1, {.max_request_bytes = 10});
  EXPECT_TRUE(Refused(Start(resources, {}, {"eleven byte"}).Wait(),
                      {"11", "--max-request-bytes"}, kExhausted));
  EXPECT_TRUE(
      Refused(Start(resources, {.tasks_per_request = 3}).Wait(), {"too few"}));
}

TEST(CallTest, SurvivesCancellationAtAnyMoment) {
  Resources resources(3, {});
  const auto client = [&resources](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 150; ++round) {
      const unsigned lanes = random();
      // Small requests are accepted inline, larger ones on a worker.
      const std::string request(random() % 2 == 0 ? 1 : 5000, ' ');
      LocalCall call = Start(
          resources,
          {.tasks = 16,
           .tasks_per_request = 4,
           .lane =
               [lanes](int i) { return static_cast<Lane>((lanes >> i) % 3); }},
          std::vector<std::string>(4, request));
      const std::jthread canceller([&call, delay = random() % 400] {
        std::this_thread::sleep_for(std::chrono::microseconds(delay));
        call.Cancel();
      });
      const int replies = CountReplies(call);
      const absl::Status status = call.Wait();
      EXPECT_TRUE(status.ok() ? replies == 16 : absl::IsCancelled(status));
    }
  };
  {
    std::list<std::jthread> clients;
    for (unsigned seed = 0; seed < 4; ++seed)
      clients.emplace_back(client, seed);
  }
  EXPECT_TRUE(AllReturned(resources));
}

}  // namespace
}  // namespace tensorwell::server
