// What a direct call adds to a small fill, in a program that links the engine
// alone. Exits 1 if 16 elements take 5 microseconds, or start a thread.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "core/fill/compile.h"
#include "server/engine/direct_call.h"
#include "server/engine/engine.h"
#include "server/engine/handlers/handlers.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell::server {
namespace {

constexpr int kRounds = 101;
constexpr int kCallsPerRound = 500;
constexpr double kTargetMicroseconds = 5;

template <typename Work>
double MicrosecondsPerCall(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCallsPerRound; ++i) work(i);
  const std::chrono::duration<double, std::micro> taken =
      std::chrono::steady_clock::now() - start;
  return taken.count() / kCallsPerRound;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Prints a row, and returns the direct call's time. Each call has a new seed.
double Measure(Engine& engine, int64_t elements) {
  v1::FillRequest request;
  request.mutable_spec()->add_shape(elements);
  request.mutable_spec()->mutable_normal();
  std::vector<float> values(elements);
  auto* out = reinterpret_cast<std::byte*>(values.data());
  const auto target = [out](ShapeView, const DTypeInfo&, int64_t) {
    return absl::StatusOr<std::byte*>(out);
  };
  const auto call_directly = [&](int seed) {
    request.mutable_spec()->set_seed(seed);
    Resources& resources = engine.resources();
    DirectCall call(resources, NewFillInPlaceHandler(resources, target),
                    request.SerializeAsString());
    if (call.Await() != DirectCall::kFinished || !call.status().ok())
      std::abort();
  };
  const auto use_core = [&](int seed) {
    request.mutable_spec()->set_seed(seed);
    const CompiledSpec spec = Compile(request.spec()).value();
    spec.Read(Selection::Create(spec.shape, {}).value(), 0, elements, out);
  };
  std::vector<double> direct(kRounds);
  std::vector<double> core(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    direct[round] = MicrosecondsPerCall(call_directly);
    core[round] = MicrosecondsPerCall(use_core);
  }
  std::printf("%8d %16.2f %15.2f %6.2f\n", static_cast<int>(elements),
              Median(direct), Median(core), Median(direct) / Median(core));
  return Median(direct);
}

int Run() {
  Engine engine(/*threads=*/2, {});
  std::printf("elements direct call (us) core alone (us)  ratio\n");
  const double smallest = Measure(engine, 16);
  for (const int64_t elements : {256, 4096}) Measure(engine, elements);
  const auto threads =
      std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  std::printf("threads: %d\n", static_cast<int>(threads));
  return smallest < kTargetMicroseconds && threads == 1 ? 0 : 1;
}

}  // namespace
}  // namespace tensorwell::server

int main() { return tensorwell::server::Run(); }
