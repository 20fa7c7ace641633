// How the engine runs a product: in stripes and tiles, on several threads, and
// within its limits.
#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <stdexcept>
#include <string>
#include <thread>

#include "absl/strings/substitute.h"
#include "server/engine/pool_team.h"
#include "tensorwell/v1/fill.pb.h"
#include "tests/server/engine/handlers/ask.h"
#include "tests/server/support/eventually.h"

namespace tensorwell::server {
namespace {

// Of normals in two shapes such as "2,3". `rest` holds more fields of the
// request.
v1::FillRequest ProductRequest(const std::string& a, const std::string& b,
                               const std::string& rest = "") {
  return FromJson<v1::FillRequest>(absl::Substitute(
      R"({"encoding":"RAW","spec":{"product":{"a":{"spec":{"shape":[$0],"seed":1,"normal":{}}},)"
      R"("b":{"spec":{"shape":[$1],"seed":2,"normal":{}}}}}$2})",
      a, b, rest));
}

absl::StatusOr<std::string> ProductBytes(const v1::FillRequest& request,
                                         const Conditions& conditions = {}) {
  TW_ASSIGN_OR_RETURN(
      const auto responses,
      Ask<v1::FillResponse>(NewFillHandler, {request.SerializeAsString()},
                            conditions));
  std::string bytes;
  for (const v1::FillResponse& response : responses)
    bytes += response.tensor().data();
  return bytes;
}

TEST(ProductTest, HasTheSameBytesHoweverItIsCut) {
  const v1::FillRequest request = ProductRequest("1100,24", "24,1030");
  const std::string whole = Must(ProductBytes(request, {.threads = 1}));
  ASSERT_EQ(whole.size(), 1100 * 1030 * 4);
  EXPECT_TRUE(Must(ProductBytes(request, {.threads = 5})) == whole);
  EXPECT_TRUE(Must(ProductBytes(request, {.limits = {.max_memory_bytes =
                                                         2 << 20}})) == whole);

  v1::FillRequest run = request;
  run.set_offset(1023 * 1030 + 7);
  run.set_count(5000);
  EXPECT_TRUE(Must(ProductBytes(run)) ==
              whole.substr(run.offset() * 4, 5000 * 4));

  std::string picked;
  for (int64_t row = 1099; row >= 0; row -= 3) {
    for (int64_t column = 1; column < 1030; column += 2)
      picked += whole.substr((row * 1030 + column) * 4, 4);
  }
  EXPECT_TRUE(Must(ProductBytes(ProductRequest(
                  "1100,24", "24,1030",
                  R"(,"slice":[{"step":-3},{"start":1,"step":2}])"))) ==
              picked);
}

TEST(ProductTest, CountsTheTermsOfTheSliceAgainstTheLimit) {
  const Conditions few = {.limits = {.max_terms = 6000}};
  EXPECT_TRUE(ProductBytes(ProductRequest("6,100", "100,10"), few).ok());
  EXPECT_TRUE(
      Refused(ProductBytes(ProductRequest("7,100", "100,10"), few).status(),
              {"7000", "--max-terms"}, kExhausted));
  EXPECT_TRUE(ProductBytes(ProductRequest("1000000000,100", "100,10",
                                          R"(,"slice":[{"start":-6}])"),
                           few)
                  .ok());

  // A product counts inside any other spec too.
  const v1::TensorSpec product = ProductRequest("7,100", "100,10").spec();
  v1::FillRequest outer[3];
  *outer[0].mutable_spec()->mutable_convert()->mutable_of()->mutable_spec() =
      product;
  *outer[1].mutable_spec()->mutable_bernoulli()->mutable_probabilities_spec() =
      product;
  outer[2] = ProductRequest("1,1", "10,1");
  *outer[2].mutable_spec()->mutable_product()->mutable_a()->mutable_spec() =
      product;
  for (const v1::FillRequest& request : outer) {
    EXPECT_TRUE(Refused(ProductBytes(request, few).status(), {"--max-terms"},
                        kExhausted));
  }
}

TEST(ProductTest, StopsWhenItIsCancelled) {
  // Hours of work, in one element or in many.
  for (const auto& request :
       {ProductRequest("1,1000000000000", "1000000000000,1"),
        ProductRequest("2000,4000000", "4000000,2000")}) {
    Resources resources(2, {});
    {
      LocalCall call(resources, NewFillHandler(resources),
                     {request.SerializeAsString()});
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      call.Cancel();
      EXPECT_TRUE(absl::IsCancelled(call.Wait()));
    }
    EXPECT_TRUE(Eventually([&] { return resources.memory.used() == 0; }));
  }
}

TEST(PoolTeamTest, RunsOnIdleWorkersAndPassesOnWhatTheyThrow) {
  const Resources resources(3, {});
  const ThreadTeam team = LongPoolTeam(resources);
  std::barrier all_there(3);
  const std::thread::id caller = std::this_thread::get_id();
  const auto work = [&] {
    all_there.arrive_and_wait();
    if (std::this_thread::get_id() != caller)
      throw std::length_error("from a helper");
  };
  EXPECT_THROW(team.Run(3, work), std::length_error);
}

TEST(PoolTeamTest, DoesNotWaitForBusyWorkers) {
  std::barrier gate(2);
  const Resources resources(1, {});
  resources.workers().long_pool.Submit(std::make_shared<WorkerPool::Queue>(),
                                       [&] {
                                         gate.arrive_and_wait();
                                         gate.arrive_and_wait();
                                       });
  gate.arrive_and_wait();
  std::atomic<int> runs = 0;
  LongPoolTeam(resources).Run(4, [&] { ++runs; });
  gate.arrive_and_wait();
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace tensorwell::server
