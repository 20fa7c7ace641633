// One matrix on a team of threads.
#include <atomic>
#include <cfenv>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/core/det/det_testing.h"

namespace tensorwell {
namespace {

// Its helpers round upwards, as a pool's may have inherited.
ThreadTeam TeamOf(int size, std::atomic<int>& helpers_started) {
  return {size, [&](int helpers, absl::FunctionRef<void()> work) {
            std::vector<std::jthread> threads;
            threads.reserve(helpers);
            for (int k = 0; k < helpers; ++k) {
              threads.emplace_back([&] {
                ++helpers_started;
                std::fesetround(FE_UPWARD);
                work();
              });
            }
            work();
          }};
}

void ExpectTheSameOnAnyTeam(const Reals& a, DType dtype, int order,
                            const DetSettings& settings) {
  const DetBatch batch =
      Must(DetBatch::Create({order, order}, InfoOf(dtype), settings));
  const std::string alone =
      Solve(a.entries.data(), dtype, order, 1, settings).SerializeAsString();
  for (const int size : {2, 3, 8}) {
    std::atomic<int> helpers = 0;
    v1::DetResponse out;
    Must(batch.Compute(BytesOf(a.entries.data()), 1, out,
                       {.team = TeamOf(size, helpers)}));
    EXPECT_GT(helpers, 0);
    EXPECT_TRUE(out.SerializeAsString() == alone)
        << size << " " << out.ShortDebugString();
  }
}

TEST(Threads, DoNotChangeABitOfAnAnswer) {
  std::mt19937_64 random(1);
  const DetSettings all = {.rcond = true, .condition = true};
  const Reals a = RandomReals(1100, random);
  ExpectTheSameOnAnyTeam(a, v1::FLOAT64, 1100, all);
  ExpectTheSameOnAnyTeam(a, v1::COMPLEX128, 530, all);
  ExpectTheSameOnAnyTeam(Wilkinson(600, 2, random), v1::FLOAT64, 600, all);
  // A common factor leaves most of an exact determinant to the residues.
  const Reals multiple(40, [&](int, int) {
    return 1000003.0 * static_cast<double>(random() % 99);
  });
  ExpectTheSameOnAnyTeam(multiple, v1::FLOAT64, 40, {.exact = true});
}

TEST(Threads, AllStopWhenCancelledAtAnyMoment) {
  std::mt19937_64 random(2);
  const Reals a = RandomReals(800, random);
  const DetBatch batch = Must(
      DetBatch::Create({800, 800}, InfoOf(v1::FLOAT64), {.condition = true}));
  for (int moment = 1; moment < 12; ++moment) {
    std::atomic<int> looks = 0, helpers = 0;
    const auto cancelled = [&] { return ++looks > moment; };
    v1::DetResponse out;
    EXPECT_EQ(batch
                  .Compute(BytesOf(a.entries.data()), 1, out,
                           {cancelled, TeamOf(4, helpers)})
                  .code(),
              absl::StatusCode::kCancelled);
  }
}

}  // namespace
}  // namespace tensorwell
