#include "core/stats/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/numeric/int128.h"
#include "core/base/float_environment.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

std::vector<double> IntegerEdges(double min, double max, int most) {
  const absl::int128 first(min);
  const absl::int128 last(max);
  const absl::int128 width = (last - first) / most + 1;
  std::vector<double> edges;
  for (absl::int128 edge = first; edge <= last + width; edge += width) {
    edges.push_back(static_cast<double>(edge));
  }
  return edges;
}

std::vector<double> FloatEdges(double min, double max, int most) {
  // A power of two keeps a range near the largest double from overflowing.
  const double scale = std::isfinite((max - min) * most) ? 1 : 0x1p-32;
  const double range = max * scale - min * scale;
  std::vector<double> edges = {min};
  for (int i = 1; i < most; ++i) {
    edges.push_back(std::min((min * scale + range * i / most) / scale, max));
  }
  edges.push_back(max);
  return edges;
}

}  // namespace

Bins::Bins(double min, double max, int most, const DTypeInfo& type)
    : type_(PartOf(type)), parts_(type.parts()) {
  const DefaultFloatEnvironment environment;
  edges_ = type_.is_float() ? FloatEdges(min, max, most)
                            : IntegerEdges(min, max, most);
  edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
  if (edges_.size() == 1) edges_.push_back(edges_[0]);
}

std::vector<int64_t> Bins::Count(const std::byte* elements,
                                 int64_t count) const {
  const DefaultFloatEnvironment environment;
  const auto last = static_cast<int64_t>(size()) - 1;
  const double half_origin = edges_.front() / 2;
  const double bins_per_half =
      static_cast<double>(size()) / (edges_.back() / 2 - half_origin);
  // Arithmetic guesses the bin, and the edges have the last word.
  const auto bin_of = [&](double value) -> int64_t {
    const double guess = (value / 2 - half_origin) * bins_per_half;
    const int64_t bin =
        guess < static_cast<double>(last) ? static_cast<int64_t>(guess) : last;
    if (edges_[bin] <= value && value < edges_[bin + 1]) return bin;
    return std::upper_bound(edges_.begin(), edges_.end() - 1, value) -
           edges_.begin() - 1;
  };

  std::vector<int64_t> counts(size());
  count *= parts_;
  std::array<double, 1024> storage;
  for (int64_t first = 0; first < count; first += std::ssize(storage)) {
    const auto values = absl::MakeSpan(storage).subspan(0, count - first);
    LoadDoubles(elements + first * type_.size, type_, values);
    for (const double value : values) {
      if (std::isfinite(value)) ++counts[bin_of(value)];
    }
  }
  return counts;
}

}  // namespace tensorwell
