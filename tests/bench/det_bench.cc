// One large determinant on two threads against one, and what watching for
// growth costs. Exits 1 below 1.6 times the speed, or at 5% of the time.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "core/det/det.h"
#include "core/det/lanes.h"
#include "core/det/lu.h"
#include "core/det/lu_kernels.h"
#include "core/simd/target.h"
#include "server/engine/direct_call.h"
#include "server/engine/engine.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/pool_team.h"

namespace tensorwell::server {
namespace {

constexpr int64_t kLargeOrder = 2048;
constexpr double kLeastSpeedUp = 1.6;
constexpr double kMostGrowthShare = 0.05;

using Work = std::function<void()>;

double Seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

// The median of the time of `a` over that of `b`, which take turns.
double MedianRatio(int rounds, const Work& a, const Work& b) {
  std::vector<double> ratios(rounds);
  for (double& ratio : ratios) ratio = Seconds(a) / Seconds(b);
  std::ranges::sort(ratios);
  return ratios[rounds / 2];
}

class NormalMatrices {
 public:
  NormalMatrices(int64_t count, int64_t order)
      : batch_(DetBatch::Create({count, order, order}, InfoOf(v1::FLOAT64))
                   .value()),
        entries_(count * order * order) {
    std::mt19937_64 random(order);
    std::normal_distribution<double> normal;
    for (double& entry : entries_) entry = normal(random);
  }

  const std::byte* bytes() const {
    return reinterpret_cast<const std::byte*>(entries_.data());
  }

  void Solve(const ThreadTeam& team = {}) const {
    v1::DetResponse out;
    if (!batch_.Compute(bytes(), batch_.size(), out, {.team = team}).ok())
      std::abort();
  }

 private:
  DetBatch batch_;
  std::vector<double> entries_;
};

bool CompareThreads() {
  Engine one(/*threads=*/1, {});
  Engine two(/*threads=*/2, {});
  const NormalMatrices matrix(1, kLargeOrder);
  const auto in_memory = [&](Engine& engine) {
    return [&] { matrix.Solve(LongPoolTeam(engine.resources())); };
  };
  v1::DetRequest request;
  request.mutable_spec()->add_shape(kLargeOrder);
  request.mutable_spec()->add_shape(kLargeOrder);
  request.mutable_spec()->mutable_normal();
  const auto whole_call = [&](Engine& engine) {
    return [&] {
      DirectCall call(engine.resources(), NewDetHandler(engine.resources()),
                      request.SerializeAsString());
      if (call.Await() != DirectCall::kReply) std::abort();
    };
  };
  const double core = MedianRatio(21, in_memory(one), in_memory(two));
  const double call = MedianRatio(21, whole_call(one), whole_call(two));
  std::printf(
      "order %d, two threads over one: %.2fx in memory, %.2fx as a call with a "
      "spec\n",
      static_cast<int>(kLargeOrder), core, call);
  return std::min(core, call) >= kLeastSpeedUp;
}

// Against the elimination alone, which overstates the share.
double GrowthShareInLanes(int64_t order) {
  const NormalMatrices matrices(det::kMaxLaneMatrices, order);
  det::LaneResults results;
  det::Answers<double> answers;
  const auto eliminate = [&](bool watch_growth) {
    return [&, watch_growth] {
      det::EliminateInLanes(matrices.bytes(), order, det::kMaxLaneMatrices,
                            results, answers, watch_growth);
    };
  };
  return MedianRatio(501, eliminate(true), eliminate(false)) - 1;
}

// The check is a pass of its own, whose time does not depend on the entries.
double GrowthShareOfLarge(int64_t order) {
  const NormalMatrices matrix(1, order);
  const det::Matrix<double> factors(order, order);
  factors.Load(matrix.bytes(), InfoOf(v1::FLOAT64), 0, order);
  const std::vector<double> sums(det::WholeLines(order), 1);
  return MedianRatio(
      order > 256 ? 11 : 501,
      [&] { det::HasGrown(factors.view(), 0, order, sums.data()); },
      [&] { matrix.Solve(); });
}

int RunDetBench() {
  if (!CapSimdTargetFromEnvironment().ok()) return 2;
  bool reached = CompareThreads();
  for (const int order : {8, 12, 16, 32, 33, 64, 256, 1024, 2048}) {
    const double share = order <= det::kMaxLaneOrder
                             ? GrowthShareInLanes(order)
                             : GrowthShareOfLarge(order);
    std::printf("order %4d, growth check: %4.1f%%\n", order, 100 * share);
    reached = reached && share < kMostGrowthShare;
  }
  return reached ? 0 : 1;
}

}  // namespace
}  // namespace tensorwell::server

int main() { return tensorwell::server::RunDetBench(); }
