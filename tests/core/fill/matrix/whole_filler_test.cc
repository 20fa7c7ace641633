#include "core/fill/matrix/whole_filler.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <latch>
#include <numeric>
#include <thread>
#include <vector>

namespace tensorwell {
namespace {

constexpr int64_t kElements = 100 * 100;

// Each element is its own index.
class CountingFiller final : public WholeMatrixFiller {
 public:
  explicit CountingFiller(const FillContext& context)
      : WholeMatrixFiller(context, {100, 100}, /*scratch_per_element=*/0) {}

  int made() const { return made_; }

  std::function<void(int made)> on_make = [](int) {};

 private:
  void Make(int64_t first, std::byte* out) const override {
    on_make(++made_);
    auto* values = reinterpret_cast<int64_t*>(out);
    std::iota(values, values + kElements, first);
  }

  mutable std::atomic<int> made_ = 0;
};

class WholeMatrixFillerTest : public testing::Test {
 protected:
  static CompiledSpec Batch() {
    CompiledSpec compiled;
    compiled.type = &InfoOf(v1::INT64);
    compiled.elements = 1000 * kElements;
    return compiled;
  }

  void ExpectRead(const std::vector<tensorwell::Run>& runs) const {
    std::vector<int64_t> expected;
    for (const auto [first, count] : runs) {
      for (int64_t k = 0; k < count; ++k) expected.push_back(first + k);
    }
    std::vector<int64_t> values(expected.size());
    filler_.Fill(runs, reinterpret_cast<std::byte*>(values.data()));
    EXPECT_EQ(values, expected);
  }

  CompiledSpec compiled_ = Batch();
  CompileOptions options_;
  CountingFiller filler_{{compiled_, options_}};
};

TEST_F(WholeMatrixFillerTest, ShortRunsMakeEachMatrixOnce) {
  std::vector<tensorwell::Run> runs;
  for (int64_t first = 50 * kElements; first > 0; first -= 700)
    runs.push_back({first - 1, 2});
  ExpectRead(runs);
  EXPECT_EQ(filler_.made(), 51);
}

TEST_F(WholeMatrixFillerTest, ThreadsThatReadChunksShareTheirMatrices) {
  constexpr int kThreads = 4;
  constexpr int64_t kChunk = 300;
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([this, thread] {
      for (int64_t chunk = thread; chunk < 100; chunk += kThreads)
        ExpectRead({{chunk * kChunk, kChunk}});
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(filler_.made(), 3);
}

TEST_F(WholeMatrixFillerTest, ManyThreadsEachKeepTheirMatrix) {
  constexpr int kThreads = 50;
  std::latch all_are_making(kThreads);
  filler_.on_make = [&](int made) {
    if (made <= kThreads) all_are_making.arrive_and_wait();
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([this, thread] {
      for (int k = 0; k < 10; ++k) ExpectRead({{thread * kElements + k, 1}});
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(filler_.made(), kThreads);
}

TEST_F(WholeMatrixFillerTest, KeepsNoMoreThanItDeclares) {
  EXPECT_EQ(compiled_.grain_size, kElements);
  const int64_t declared = compiled_.working_bytes / (8 * kElements);
  for (int64_t k = 0; k < declared; ++k) ExpectRead({{k * kElements, 1}});
  ExpectRead({{(declared - 1) * kElements + 1, 1}});
  EXPECT_EQ(filler_.made(), declared);
  ExpectRead({{1, 1}});
  EXPECT_EQ(filler_.made(), declared + 1);
}

}  // namespace
}  // namespace tensorwell
