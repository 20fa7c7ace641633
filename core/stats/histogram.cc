#include "core/stats/histogram.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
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

// Evenly spaced powers of two from 2^least on, of either sign, and 0: those
// between `min` and `max`. Empty if they cannot be as few as `most` bins allow.
std::vector<double> LogarithmicEdges(double min, double max, int most,
                                     int least, int greatest) {
  for (int step = 1; step <= greatest - least; ++step) {
    std::vector<double> edges = {0};
    for (int exponent = least; exponent <= greatest; exponent += step) {
      edges.push_back(std::ldexp(1, exponent));
      edges.push_back(-edges.back());
    }
    std::erase_if(edges,
                  [&](double edge) { return edge <= min || edge >= max; });
    if (std::ssize(edges) >= most) continue;
    edges.insert(edges.end(), {min, max});
    std::ranges::sort(edges);
    return edges;
  }
  return {};
}

// Calls `use` with runs of doubles. `type` is real.
template <typename Use>
void ForEachRunOfDoubles(const std::byte* elements, int64_t count,
                         const DTypeInfo& type, Use use) {
  const DefaultFloatEnvironment environment;
  std::array<double, 1024> storage;
  for (int64_t first = 0; first < count; first += std::ssize(storage)) {
    const auto values = absl::MakeSpan(storage).subspan(0, count - first);
    LoadDoubles(elements + first * type.size, type, values);
    use(values);
  }
}

}  // namespace

void Magnitudes::Add(const std::byte* elements, int64_t size,
                     const DTypeInfo& type) {
  const auto add = [this](absl::Span<const double> values) {
    int seen = 0;
    int sum = 0;
    int least = INT_MAX;
    for (const double value : values) {
      const uint64_t unsigned_bits = std::bit_cast<uint64_t>(value) << 1;
      const int exponent = static_cast<int>(unsigned_bits >> 53) - 1023;
      if (unsigned_bits == 0 || exponent == 1024) continue;
      ++seen;
      sum += exponent;
      least = std::min(least, exponent);
    }
    Add({seen, sum, least});
  };
  ForEachRunOfDoubles(elements, size * type.parts(), PartOf(type), add);
}

void Magnitudes::Add(const Magnitudes& more) {
  count += more.count;
  exponent_sum += more.exponent_sum;
  least_exponent = std::min(least_exponent, more.least_exponent);
}

Bins::Bins(double min, double max, int most, const DTypeInfo& type,
           const Magnitudes& magnitudes)
    : type_(PartOf(type)), parts_(type.parts()) {
  const DefaultFloatEnvironment environment;
  constexpr int kCrowdedOctaves = 6;
  const int greatest = std::ilogb(std::max({-min, max, DBL_MIN}));
  if (magnitudes.exponent_sum <
      magnitudes.count * (greatest - kCrowdedOctaves)) {
    edges_ = LogarithmicEdges(min, type_.is_float() ? max : max + 1, most,
                              magnitudes.least_exponent, greatest);
    is_logarithmic_ = !edges_.empty();
    if (is_logarithmic_) return;
  }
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
    const double guess =
        std::max((value / 2 - half_origin) * bins_per_half, 0.0);
    const int64_t bin =
        guess < static_cast<double>(last) ? static_cast<int64_t>(guess) : last;
    if (edges_[bin] <= value && value < edges_[bin + 1]) return bin;
    return std::upper_bound(edges_.begin() + 1, edges_.end() - 1, value) -
           edges_.begin() - 1;
  };

  std::vector<int64_t> counts(size());
  ForEachRunOfDoubles(elements, count * parts_, type_,
                      [&](absl::Span<const double> values) {
                        for (const double value : values) {
                          if (std::isfinite(value)) ++counts[bin_of(value)];
                        }
                      });
  return counts;
}

v1::Histogram Bins::ToProto(const std::vector<int64_t>& counts) const {
  v1::Histogram histogram;
  histogram.mutable_edges()->Add(edges_.begin(), edges_.end());
  histogram.mutable_counts()->Add(counts.begin(), counts.end());
  histogram.set_logarithmic(is_logarithmic_);
  return histogram;
}

}  // namespace tensorwell
