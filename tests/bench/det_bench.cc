// One large determinant on two threads against one, and what checking its
// factors costs. Exits 1 below 1.6 times the speed, or at 15% of the time.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "core/det/det.h"
#include "core/det/lu.h"
#include "core/det/lu_kernels.h"
#include "core/det/screen.h"
#include "core/simd/target.h"
#include "server/engine/direct_call.h"
#include "server/engine/engine.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/pool_team.h"

namespace tensorwell::server {
namespace {

constexpr int64_t kLargeOrder = 2048;
constexpr double kLeastSpeedUp = 1.6;
constexpr double kMostShareOfChecks = 0.15;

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

// The passes over the finished factors, whose time does not depend on the
// entries, as a share of the whole determinant.
double ShareOfChecks(int64_t order) {
  const NormalMatrices matrix(1, order);
  det::Lu<double> lu(order);
  det::LoadRows(matrix.bytes(), InfoOf(v1::FLOAT64), lu.matrix.view());
  if (!det::FactorWithPartialPivoting(lu, {}).ok()) std::abort();
  const std::vector<double> sums(WholeLines(order), 1);
  det::Screen<double> screen(order);
  return MedianRatio(
      order > 256 ? 11 : 501,
      [&] {
        screen.Clears(lu, sums.data(),
                      det::Growth(lu.matrix.view(), 0, order, sums.data()));
      },
      [&] { matrix.Solve(); });
}

int RunDetBench() {
  if (!CapSimdTargetFromEnvironment().ok()) return 2;
  bool reached = CompareThreads();
  for (const int order : {33, 64, 256, 1024, 2048}) {
    const double share = ShareOfChecks(order);
    std::printf("order %4d, growth check and screen: %4.1f%%\n", order,
                100 * share);
    reached = reached && share < kMostShareOfChecks;
  }
  return reached ? 0 : 1;
}

}  // namespace
}  // namespace tensorwell::server

int main() { return tensorwell::server::RunDetBench(); }
