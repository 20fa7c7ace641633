#ifndef TENSORWELL_CORE_STATS_HISTOGRAM_H_
#define TENSORWELL_CORE_STATS_HISTOGRAM_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/tensor/dtype.h"

namespace tensorwell {

// Bins of equal width for elements from `min` to `max`, each read as the
// nearest double. A bin holds its lower edge, and the last one its upper edge
// too. In an integer dtype each spans the same number of integers, and the last
// edge lies past `max`. Both parts of a complex element are counted.
class Bins {
 public:
  // There are from 1 to `most` bins: fewer where the range has too few values.
  Bins(double min, double max, int most, const DTypeInfo& type);

  size_t size() const { return edges_.size() - 1; }
  const std::vector<double>& edges() const { return edges_; }

  // How many of the elements fall in each bin. Those that are not finite are
  // left out; the others must lie from `min` to `max`.
  std::vector<int64_t> Count(const std::byte* elements, int64_t count) const;

 private:
  const DTypeInfo& type_;  // Of a part, if elements are complex.
  int parts_;
  std::vector<double> edges_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_STATS_HISTOGRAM_H_
