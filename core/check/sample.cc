#include "core/check/sample.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/numeric/int128.h"
#include "core/base/status.h"

namespace tensorwell::check {
namespace {

// One position from each of `count` equal stretches, with both ends of the axis
// among them, since kernels go wrong at the edges. Even steps would keep to the
// same lanes of a kernel's tiles, so the others are random.
std::vector<int64_t> SpreadOver(int64_t extent, int64_t count,
                                std::mt19937_64& random) {
  const auto start_of = [&](int64_t stretch) {
    return static_cast<int64_t>(absl::int128{extent} * stretch / count);
  };
  std::vector<int64_t> positions(count);
  for (int64_t k = 1; k + 1 < count; ++k) {
    const uint64_t length = start_of(k + 1) - start_of(k);
    positions[k] = start_of(k) + static_cast<int64_t>(random() % length);
  }
  positions.back() = extent - 1;
  return positions;
}

}  // namespace

absl::StatusOr<Sample> Sample::Of(ShapeView shape, int64_t wanted) {
  if (wanted < 0 || wanted > kMostElements) {
    return Invalid("sample (", wanted, ") must be from 1 to ", kMostElements,
                   ", or 0 for all elements");
  }
  Sample sample;
  TW_ASSIGN_OR_RETURN(sample.size_, ElementCount(shape));
  if (!shape.empty()) sample.width_ = shape.back();
  if (wanted == 0 || wanted >= sample.size_) return sample;
  const int64_t height = sample.size_ / sample.width_;
  const auto side =
      static_cast<int64_t>(std::sqrt(static_cast<double>(wanted)));
  constexpr int64_t kBothEnds = 2;
  const int64_t columns =
      std::min(sample.width_, std::max({side, wanted / height, kBothEnds}));
  const int64_t rows = std::min(height, std::max(wanted / columns, kBothEnds));
  std::mt19937_64 random;  // The same sample every time.
  sample.rows_ = SpreadOver(height, rows, random);
  sample.columns_ = SpreadOver(sample.width_, columns, random);
  sample.size_ = rows * columns;
  return sample;
}

void Sample::ForEachRunIn(Run run, absl::FunctionRef<void(Run)> visit) const {
  if (run.count == 0) return;
  if (is_whole()) return visit(run);
  const int64_t end = run.first + run.count;
  for (auto row = std::ranges::lower_bound(rows_, run.first / width_);
       row != rows_.end() && *row * width_ < end; ++row) {
    const int64_t start = *row * width_;
    for (auto column = std::ranges::lower_bound(columns_, run.first - start);
         column != columns_.end() && start + *column < end; ++column) {
      visit({start + *column, 1});
    }
  }
}

}  // namespace tensorwell::check
