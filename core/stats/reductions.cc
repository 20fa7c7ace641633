#include "core/stats/reductions.h"

#include <algorithm>
#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/stats/reductions.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Element i goes to accumulator i % kColumns whatever the width of a vector,
// which fixes the order of the additions.
constexpr size_t kColumns = 16;
using Tag = hn::CappedTag<double, kColumns>;
constexpr size_t kLanes = hn::MaxLanes(Tag());
constexpr size_t kVectors = kColumns / kLanes;

Extremes FindExtremesKernel(const double* values, size_t size) {
  const Tag d;
  hn::Vec<Tag> min[kVectors], max[kVectors], poison[kVectors];
  for (size_t v = 0; v < kVectors; ++v) {
    min[v] = max[v] = hn::Set(d, values[0]);
    poison[v] = hn::Zero(d);
  }
  size_t i = 0;
  for (; i + kColumns <= size; i += kColumns) {
#pragma GCC unroll 16
    for (size_t v = 0; v < kVectors; ++v) {
      const auto x = hn::LoadU(d, values + i + v * kLanes);
      min[v] = hn::Min(min[v], x);
      max[v] = hn::Max(max[v], x);
      poison[v] = hn::Or(poison[v], hn::Sub(x, x));  // NaN unless x is finite.
    }
  }
  Extremes extremes = {true, values[0], values[0]};
  const auto include = [&extremes](double low, double high, double zero) {
    extremes = {extremes.all_finite && zero == 0, std::min(extremes.min, low),
                std::max(extremes.max, high)};
  };
  for (size_t v = 0; v < kVectors; ++v) {
    double lanes[3][kLanes];
    hn::StoreU(min[v], d, lanes[0]);
    hn::StoreU(max[v], d, lanes[1]);
    hn::StoreU(poison[v], d, lanes[2]);
    for (size_t lane = 0; lane < kLanes; ++lane) {
      include(lanes[0][lane], lanes[1][lane], lanes[2][lane]);
    }
  }
  for (; i < size; ++i) include(values[i], values[i], values[i] * 0);
  return extremes;
}

Deviations SumDeviationsKernel(const double* values, size_t size, double scale,
                               double center) {
  const Tag d;
  hn::Vec<Tag> sums[kVectors], squares[kVectors];
  for (size_t v = 0; v < kVectors; ++v) sums[v] = squares[v] = hn::Zero(d);
  size_t i = 0;
  for (; i + kColumns <= size; i += kColumns) {
#pragma GCC unroll 16
    for (size_t v = 0; v < kVectors; ++v) {
      const auto x = hn::LoadU(d, values + i + v * kLanes);
      const auto deviation =
          hn::Sub(hn::Mul(x, hn::Set(d, scale)), hn::Set(d, center));
      sums[v] = hn::Add(sums[v], deviation);
      squares[v] = hn::Add(squares[v], hn::Mul(deviation, deviation));
    }
  }
  double columns[2][kColumns];
  for (size_t v = 0; v < kVectors; ++v) {
    hn::StoreU(sums[v], d, columns[0] + v * kLanes);
    hn::StoreU(squares[v], d, columns[1] + v * kLanes);
  }
  Deviations total = {0, 0};
  for (size_t column = 0; column < kColumns; ++column) {
    total.sum += columns[0][column];
    total.sum_of_squares += columns[1][column];
  }
  for (; i < size; ++i) {
    const double deviation = values[i] * scale - center;
    total.sum += deviation;
    total.sum_of_squares += deviation * deviation;
  }
  return total;
}

}  // namespace
}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(FindExtremesKernel);
HWY_EXPORT(SumDeviationsKernel);

Extremes FindExtremes(absl::Span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(FindExtremesKernel)(values.data(), values.size());
}

Deviations SumDeviations(absl::Span<const double> values, double scale,
                         double center) {
  return HWY_DYNAMIC_DISPATCH(SumDeviationsKernel)(values.data(), values.size(),
                                                   scale, center);
}

}  // namespace tensorwell
#endif
