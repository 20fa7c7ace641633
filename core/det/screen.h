// Cheap tests that clear most matrices of the suspicion that their determinant
// has fewer than six right digits. The others get a costly assessment, which is
// the only thing that finds fault.
//
// With X the inverse and c[j] the sum of magnitudes in column j, the relative
// error is about 2^-53 times the root of the sum of (c[j] * X[j][i])^2. A solve
// for a random right side, a probe, estimates that root. The chance that k
// probes all fall short by a factor f is about f^-k, and six digits are lost
// only from 2^31 on.
#ifndef TENSORWELL_CORE_DET_SCREEN_H_
#define TENSORWELL_CORE_DET_SCREEN_H_

#include <cstdint>

#include "core/det/lu.h"

namespace tensorwell::det {

// The most roundings that a trusted determinant's relative error may amount to.
// That is 6e-8, which leaves a factor of 16 for the estimate being too low.
inline constexpr double kMostMagnification = 0x1p28;

// Up to here the lanes do not probe, since Hadamard's ratio seldom fails: that
// of the determinant to the product of the columns' lengths. The condition is
// at most the order over this ratio.
inline constexpr int64_t kMaxOrderWithoutProbes = 8;

// The number of probes, and the estimate below which they clear a matrix: in
// the lanes, and for a matrix on its own.
inline constexpr int kLaneProbes = 2;
inline constexpr double kMostLaneEstimate = 0x1p19;
inline constexpr int kProbes = kLineWidth;
inline constexpr double kMostEstimate = 0x1p26;

// Entry `row` of a probe: a fixed number that looks uniform, with variance 1.
constexpr double ProbeEntry(int64_t row, int probe) {
  // SplitMix64's mixing of a counter.
  auto bits =
      static_cast<uint64_t>(row * kProbes + probe + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return static_cast<double>(static_cast<int64_t>(bits)) * 0x1p-63 * 1.732;
}

// Probes matrices of one order, one at a time.
template <typename T>
class Screen {
 public:
  explicit Screen(int64_t order);

  // `lu` is by partial pivoting, with the verdict kSound. No entry of U passes
  // `growth` times the sum of its column.
  bool Clears(const Lu<T>& lu, const double* column_sums, double growth);

 private:
  PaddedMatrix<T> probes_;
  PaddedMatrix<T> solutions_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_SCREEN_H_
