// Prints the worst error of the float32 standard normal over all 2^32 first
// words, as a share of max(1, |z|), and the word that has it.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numbers>
#include <numeric>

#include "core/random/block.h"
#include "core/random/normal.h"
#include "tests/support/true_normal.h"

namespace tensorwell {
namespace {

constexpr int64_t kWords = int64_t{1} << 32;

// Element i has the first word i, and then one word for ever.
class CountingWords final : public WordSource {
 public:
  explicit CountingWords(uint32_t later) : later_(later) {}

  void Words(uint32_t /*draw*/, uint32_t plane, absl::Span<const Run> runs,
             uint32_t* out) const override {
    for (const Run& run : runs) {
      if (plane == 0) {
        std::iota(out, out + run.count, static_cast<uint32_t>(run.first));
      } else {
        std::fill_n(out, run.count, later_);
        later_was_read_ = true;
      }
      out += run.count;
    }
  }

  bool later_was_read() const { return later_was_read_; }

 private:
  uint32_t later_;
  mutable bool later_was_read_ = false;
};

struct Worst {
  void Note(double new_error, int64_t new_word) {
    if (new_error > error || std::isnan(new_error)) {
      *this = {new_error, new_word};
    }
  }

  double error = 0;
  int64_t word = 0;
};

// `z` stands for every fraction whose first word is in [begin, end). The
// quantile rises, so `z` is farthest from it at one of the two ends. One Newton
// step gives each distance, to a millionth of itself.
void CheckInterval(double z, int64_t begin, int64_t end, Worst& worst) {
  const double probability = std::erfc(-z / std::numbers::sqrt2) / 2;
  const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  const double scale = density * std::max(1.0, std::abs(z));
  const auto error_at = [&](int64_t word) {
    return std::abs(probability - static_cast<double>(word) / kWords) / scale;
  };
  worst.Note(error_at(begin), begin);
  worst.Note(error_at(end), end - 1);
}

// Where later words count, tries both ends of each interval and a point inside.
void CheckFarTail(const Run& run, Worst& worst) {
  for (const uint32_t later : {0U, 0x6A09E667U, UINT32_MAX}) {
    BlockArray<float> z;
    StandardNormals(CountingWords(later), 0, {run}, z.data());
    const long double rest = static_cast<long double>(later) / UINT32_MAX;
    for (int64_t k = 0; k < run.count; ++k) {
      const int64_t word = run.first + k;
      const bool lower = word < kWords / 2;
      const long double size = std::max(
          (lower ? word + rest : kWords - word - rest) / kWords, 0x1p-1022L);
      worst.Note(QuantileError(z[k], lower ? -size : size), word);
    }
  }
}

Worst Sweep() {
  Worst worst;
  for (int64_t first = 0; first < kWords; first += kBlockSize) {
    const Run run = {first, kBlockSize};
    const CountingWords words(0);
    BlockArray<float> z;
    StandardNormals(words, 0, {run}, z.data());
    if (words.later_was_read()) {
      CheckFarTail(run, worst);
      continue;
    }
    for (int begin = 0, end = 1; end <= kBlockSize; ++end) {
      if (end < kBlockSize && z[end] == z[begin]) continue;
      CheckInterval(z[begin], first + begin, first + end, worst);
      begin = end;
    }
  }
  return worst;
}

}  // namespace
}  // namespace tensorwell

int main() {
  const auto [error, word] = tensorwell::Sweep();
  std::printf("%.6e 0x%08x\n", error, static_cast<uint32_t>(word));
}
