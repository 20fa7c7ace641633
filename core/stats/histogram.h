#ifndef TENSORWELL_CORE_STATS_HISTOGRAM_H_
#define TENSORWELL_CORE_STATS_HISTOGRAM_H_

#include <climits>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/numeric/int128.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {

// The binary exponents of the elements that are finite and not 0. The order in
// which they are added does not matter.
struct Magnitudes {
  void Add(const std::byte* elements, int64_t size, const DTypeInfo& type);
  void Add(const Magnitudes& more);

  absl::int128 count = 0;
  absl::int128 exponent_sum = 0;
  int least_exponent = INT_MAX;
};

// Bins of equal width for elements from `min` to `max`, each read as the
// nearest double. A bin holds its lower edge, and the last one its upper edge
// too. In an integer dtype each spans the same number of integers, and the last
// edge lies past `max`. Both parts of a complex element are counted.
//
// Where equal bins would have most elements in one, the inner edges are 0 and
// powers of two instead.
class Bins {
 public:
  // The most that a request may ask for.
  static constexpr int kMost = 4096;

  // There are from 1 to `most` bins: fewer where the range has too few values.
  Bins(double min, double max, int most, const DTypeInfo& type,
       const Magnitudes& magnitudes = {});

  size_t size() const { return edges_.size() - 1; }
  const std::vector<double>& edges() const { return edges_; }

  // How many of the elements fall in each bin. Those that are not finite are
  // left out, and those outside the edges count for the nearest bin.
  std::vector<int64_t> Count(const std::byte* elements, int64_t count) const;

  v1::Histogram ToProto(const std::vector<int64_t>& counts) const;

 private:
  const DTypeInfo& type_;  // Of a part, if elements are complex.
  int parts_;
  std::vector<double> edges_;
  bool is_logarithmic_ = false;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_STATS_HISTOGRAM_H_
