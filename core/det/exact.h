#ifndef TENSORWELL_CORE_DET_EXACT_H_
#define TENSORWELL_CORE_DET_EXACT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "core/det/execution.h"
#include "core/det/headroom.h"
#include "core/det/integer_matrix.h"
#include "core/det/scaled.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// True determinants of matrices of one dtype and order, each rounded once. It
// keeps its memory from one matrix to the next.
class ExactSolver {
 public:
  // With `round_to_odd`, a determinant that a double cannot hold becomes the
  // neighbour whose last bit is 1. Rounding that to float32 or a narrower dtype
  // gives the same as rounding the true value to it.
  ExactSolver(const DTypeInfo& type, int64_t order, bool round_to_odd,
              double max_work, const Execution& execution)
      : matrix_(type, order),
        round_to_odd_(round_to_odd),
        max_work_(max_work),
        execution_(execution) {}

  // Takes the next matrix, and returns what its cost depends on.
  const ExactSize& Load(const std::byte* elements) {
    is_finite_ = matrix_.Load(elements);
    return matrix_.size();
  }

  // Of that matrix. `decimal` receives the digits, and must be null for a float
  // dtype. Fails with RESOURCE_EXHAUSTED if the work is past `max_work`.
  absl::StatusOr<Answer<double>> Det(std::string* decimal = nullptr);

 private:
  absl::int128 WrappedDet();

  IntegerMatrix matrix_;
  bool is_finite_ = false;
  Headroom headroom_;
  bool round_to_odd_;
  double max_work_;
  const Execution& execution_;
  std::vector<absl::uint128> wrapped_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_EXACT_H_
