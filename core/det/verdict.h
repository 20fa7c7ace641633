// When partial pivoting on a matrix as it is given can be trusted. The SIMD
// lanes and the large factorisation apply the same limits, and screen.h says
// which of their sound results are accurate too.
#ifndef TENSORWELL_CORE_DET_VERDICT_H_
#define TENSORWELL_CORE_DET_VERDICT_H_

#include <cstdint>

namespace tensorwell::det {

enum class Verdict : int64_t {
  // It is sound, and the screen shows that the determinant has six digits.
  kCleared,
  // Elimination was stable, but the matrix may be ill-conditioned.
  kSound,
  // A pivot is small. The matrix may be nearly singular, or its rows so unequal
  // that they misled the pivoting, or an entry may have underflowed.
  kSmallPivot,
  // Entries grew, or are near an end of the range, or are not finite.
  kUnstable,
};

// Between these norms, elimination without growth or small pivots stays far
// from both ends of the range.
inline constexpr double kLeastNorm = 0x1p-300;
inline constexpr double kMostNorm = 0x1p300;
inline constexpr double kLeastPivotOfNorm = 0x1p-40;

// The next two are shares of the sum of magnitudes in the same column of the
// matrix. Measured against the whole matrix, trouble in a column of small
// numbers would go unseen.
inline constexpr double kLeastPivotOfColumn = 0x1p-20;
// For any entry of U. Random and orthogonal matrices stay near 1.
inline constexpr double kMostGrowth = 64;

// So many first rows of U cannot pass kMostGrowth, even if entries double.
inline constexpr int64_t kRowsWithoutGrowth = 8;

inline bool IsModerate(double norm) {
  return norm > kLeastNorm && norm < kMostNorm;
}

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_VERDICT_H_
