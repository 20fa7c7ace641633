#ifndef TENSORWELL_CORE_RANDOM_QUANTILE_GRID_H_
#define TENSORWELL_CORE_RANDOM_QUANTILE_GRID_H_

namespace tensorwell {

// A table of Taylor series for z(tail), the value that a standard normal
// exceeds with probability `tail`. There is one series for each point of a grid
// from kLowest to 1/2, which has 2^kBitsPerOctave evenly spaced points from
// each power of two to the next. So the exponent and the first mantissa bits of
// a tail give its row. T is float or double.
template <typename T>
struct QuantileGrid {
  static constexpr int kBitsPerOctave = 5;
  static constexpr T kLowest = 0x1p-13;
  static constexpr int kPoints = (12 << kBitsPerOctave) + 1;
  static constexpr int kTerms = sizeof(T) == sizeof(float) ? 4 : 8;

  static const QuantileGrid& Get();

  // [j][k]: the coefficient of (point j - tail)^k.
  alignas(64) T terms[kPoints][kTerms];
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_QUANTILE_GRID_H_
