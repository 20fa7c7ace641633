#ifndef TENSORWELL_CORE_STATS_MOMENTS_H_
#define TENSORWELL_CORE_STATS_MOMENTS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {

// Counts, extremes, mean and deviation of a run of elements, each read as the
// nearest double, or as two if it is complex. Nothing overflows or underflows
// on the way.
//
// Blocks are measured apart, on any threads, and then appended in order. The
// result depends on the elements and on where blocks start, and on nothing
// else.
class Moments {
 public:
  static constexpr int64_t kBlockElements = 2048;

  // One per block of the run; only the last block may be short.
  static std::vector<Moments> OfBlocks(const std::byte* elements, int64_t count,
                                       const DTypeInfo& type);

  void Append(absl::Span<const Moments> blocks);

  int64_t finite_count() const { return finite_; }
  // Of the finite elements, of which there must be one. A zero is positive.
  double min() const { return min_; }
  double max() const { return max_; }

  v1::Statistics ToProto() const;

 private:
  // Uses `values` as scratch space.
  static Moments OfBlock(absl::Span<double> values);
  absl::Span<double> CountAndDropNonFinite(absl::Span<double> values);
  void Merge(Moments next);
  void Rescale(int exponent);

  int64_t finite_ = 0;
  int64_t nan_ = 0;
  int64_t positive_infinity_ = 0;
  int64_t negative_infinity_ = 0;
  double min_ = 0;
  double max_ = 0;

  // The rest describes the finite elements divided by 2^exponent_. Their mean
  // is center_ + residual_: two parts, so that a small spread about a large
  // mean keeps its digits.
  int exponent_ = 0;
  double center_ = 0;
  double residual_ = 0;
  double squared_deviations_ = 0;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_STATS_MOMENTS_H_
