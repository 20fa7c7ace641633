#ifndef TENSORWELL_CORE_DET_BALANCE_H_
#define TENSORWELL_CORE_DET_BALANCE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/det/execution.h"
#include "core/det/matrix.h"

namespace tensorwell::det {

// The common size that Balance gives. It leaves room for growth above, and the
// rest of the range for what cancellation leaves below.
inline constexpr int kBalancedExponent = 512;

// The exponents of the powers of two that rows and columns were multiplied by.
struct Scaling {
  explicit Scaling(int64_t order) : rows(order, 0), columns(order, 0) {}

  // The determinant was multiplied by 2^Sum().
  int64_t Sum() const;

  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
};

// Scales the rows and columns from `first` on by powers of two, and adds them
// to `scaling`. In the corner where they cross, which must be finite, no entry
// then passes twice a common size, and the entries of some permutation all
// reach it. That undoes any grading, and only entries that are negligible
// beside that permutation's can underflow.
//
// Returns false, and changes nothing, if every permutation meets a zero: the
// determinant is then 0.
template <typename T>
absl::StatusOr<bool> Balance(const MatrixViewOf<T>& a, int64_t first,
                             Scaling& scaling, const Execution& execution);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_BALANCE_H_
