#ifndef TENSORWELL_CORE_DET_FLOATING_H_
#define TENSORWELL_CORE_DET_FLOATING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/det/answers.h"
#include "core/det/det.h"
#include "core/det/elimination.h"
#include "core/det/exact.h"
#include "core/det/execution.h"
#include "core/det/lanes.h"
#include "core/det/scaled.h"

namespace tensorwell::det {

// Answers for the matrices of an inexact batch, of an order above 0. A matrix
// takes these steps, and stops at the first that vouches for six digits:
//
//   1. if it is small, elimination in a SIMD lane, and the screen;
//   2. elimination on its own, and the screen;
//   3. the measure of its condition;
//   4. its exact determinant where the batch allows that, or else a warning.
template <typename T>
class FloatingSolver {
 public:
  // The arguments are those of DetBatch::Compute, and must outlive this.
  FloatingSolver(const DetBatch& batch, v1::DetResponse& out,
                 const Execution& execution, double spare_seconds);

  absl::Status Solve(const std::byte* matrices, int64_t count);

 private:
  // Returns the matrices in float64 or complex128.
  const std::byte* Widen(const std::byte* matrices, int64_t count);

  // These two take matrix `m` of a block through the steps after the first. The
  // first returns whether the screen has cleared it.
  absl::StatusOr<bool> Eliminate(const std::byte* matrix, int64_t m);
  absl::Status Finish(const std::byte* matrix, int64_t m);

  // Sets answer `m` to the true one. False if that is not allowed.
  absl::StatusOr<bool> Recompute(const std::byte* matrix, int64_t m);

  // Accounts for work that an ordinary matrix does not need.
  absl::Status Spend(double seconds);

  const DetBatch& batch_;
  const Execution& execution_;
  double spare_seconds_;
  AnswerWriter writer_;
  std::optional<LaneSolver<T>> lanes_;
  Elimination<T> elimination_;
  std::optional<ExactSolver> exact_;
  std::vector<double> widened_;
  Answers<T> answers_;  // Of the block at hand.
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_FLOATING_H_
