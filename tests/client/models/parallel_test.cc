#include "client/models/parallel.h"

#include <gtest/gtest.h>

#include <latch>
#include <string>
#include <vector>

namespace tensorwell {
namespace {

TEST(OverlapCalls, RunsEachOnceAndSeveralTogether) {
  std::vector<int> runs(1000);
  std::latch together(4);
  const absl::Status status = OverlapCalls(runs.size(), [&](size_t i) {
    if (i < 4) together.arrive_and_wait();
    ++runs[i];
    return absl::OkStatus();
  });
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(runs, std::vector<int>(1000, 1));
}

TEST(OverlapCalls, ReturnsTheErrorOfTheLowestIndex) {
  const absl::Status status = OverlapCalls(1000, [](size_t i) {
    return i < 70 ? absl::OkStatus() : absl::AbortedError(std::to_string(i));
  });
  EXPECT_EQ(status, absl::AbortedError("70"));
}

}  // namespace
}  // namespace tensorwell
