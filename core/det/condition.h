// How well-conditioned a matrix is, from its finished factors.
#ifndef TENSORWELL_CORE_DET_CONDITION_H_
#define TENSORWELL_CORE_DET_CONDITION_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "core/det/balance.h"
#include "core/det/execution.h"
#include "core/det/lu.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// Estimates 1 / (norm * the 1-norm of the inverse) for a matrix whose 1-norm is
// `norm`. It is 0 if a solve overflows.
template <typename T>
absl::StatusOr<double> EstimateRcond(const Lu<T>& lu, double norm,
                                     const Execution& execution);

// How many times a relative error is magnified in a determinant. To first
// order, a change e in entry (i, j) changes it by the share e * X(j, i), where
// X is the inverse. Scaling a row or a column changes neither measure. Both are
// infinite if a pivot is 0 or the inverse overflows.
struct Sensitivity {
  // To errors in the entries: the sum of |A(i, j) * X(j, i)|.
  double condition;
  // To the roundings of this factorisation, taken as independent: the root of
  // the sum of |L(i, k) * U(k, j) * X(j, i)|^2. It passes `condition` where
  // elimination puts large numbers in the places of small entries.
  double elimination;
};

// The columns of the inverse that one task of MeasureSensitivity holds.
inline constexpr int64_t kInverseStripWidth = 128;

// `lu` holds the factors of the matrix in `elements` after `scaling`, whose
// exponents have been exchanged with their rows and columns. The factors are of
// no use afterwards. It takes three to four times as long as they did.
template <typename T>
absl::StatusOr<Sensitivity> MeasureSensitivity(const std::byte* elements,
                                               const DTypeInfo& type,
                                               const Lu<T>& lu, Scaling scaling,
                                               const Execution& execution);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_CONDITION_H_
