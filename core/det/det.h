// Determinants of batches of matrices. See docs/spec/determinants.md.
#ifndef TENSORWELL_CORE_DET_DET_H_
#define TENSORWELL_CORE_DET_DET_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/det/execution.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/det.pb.h"

namespace tensorwell {

namespace det {
template <typename T>
class FloatingSolver;
}  // namespace det

// The options of a DetRequest.
struct DetSettings {
  // Absent: on for integer and bool matrices, and for each matrix of floats
  // that needs it to have six right digits.
  std::optional<bool> exact = std::nullopt;
  bool rcond = false;
  bool condition = false;
  DType round_to = v1::FLOAT64;
};

struct DetLimits {
  // --max-order.
  int64_t max_order = 8192;
  // --max-exact-seconds: for one matrix, in seconds of a typical core. It
  // bounds an estimate made from the matrix, so every machine refuses the same
  // ones.
  double max_exact_seconds = 10;
  // --max-memory-bytes. An exact determinant that was not asked for takes a
  // quarter of it at most.
  int64_t max_memory_bytes = int64_t{4} << 30;
};

// A validated request for the determinants of a tensor of shape [..., M, M].
// It is immutable, cheap to copy and safe on many threads.
class DetBatch {
 public:
  // Refuses a shape that is not one of square matrices, an order past the
  // limit, exact work that is past the limit whatever the elements are, and
  // settings that do not suit the dtype.
  static absl::StatusOr<DetBatch> Create(ShapeView shape, const DTypeInfo& type,
                                         const DetSettings& options = {},
                                         const DetLimits& limits = {});

  // The shape of the answer: the input's without its last two axes.
  const Shape& shape() const { return shape_; }
  // The number of matrices.
  int64_t size() const { return size_; }
  int64_t order() const { return order_; }

  // The input of one matrix: 0 at order 0, whatever size() is.
  int64_t matrix_bytes() const { return order_ * order_ * type_->size; }
  // At most what one matrix adds to a serialised DetResponse, besides the few
  // bytes that open each list.
  int64_t max_answer_bytes() const;
  // About the most that one call of Compute allocates besides its answers,
  // however many matrices it is given, when up to `threads` run its tasks.
  int64_t working_bytes(int threads = 1) const;
  // A rough time for one ordinary matrix, for cutting a batch into tasks. Exact
  // work depends on the elements, and is taken for ones that fill their dtype.
  double seconds_per_matrix() const;

  // As much of `team` as one matrix can use while its working_bytes stay within
  // `memory`. A matrix that is quick by itself uses no helpers.
  ThreadTeam UsefulPartOf(ThreadTeam team, int64_t memory) const;

  // Appends the answers for `count` consecutive matrices to the lists of `out`,
  // and adds their warnings, which count matrices from its offset. `elements`
  // needs no alignment. An answer depends on its own matrix only.
  //
  // Fails with RESOURCE_EXHAUSTED at a matrix that must be exact and whose work
  // is past the limit; with DEADLINE_EXCEEDED rather than spend more than
  // `spare_seconds`, by estimate, on ill-conditioned matrices; and with
  // CANCELLED. `out` is then of no use.
  absl::Status Compute(
      const std::byte* elements, int64_t count, v1::DetResponse& out,
      const det::Execution& execution = {},
      double spare_seconds = std::numeric_limits<double>::infinity()) const;

 private:
  template <typename T>
  friend class det::FloatingSolver;

  DetBatch() = default;

  bool is_exact() const {
    return settings_.exact.value_or(type_->is_real() && !type_->is_float());
  }
  bool has_digits() const { return is_exact() && !type_->is_float(); }
  bool wants_assessments() const {
    return settings_.rcond || settings_.condition;
  }

  double EliminationSeconds() const;
  double AssessmentSeconds() const;

  template <typename T>
  void AddEmptyProducts(int64_t count, v1::DetResponse& out) const;
  absl::Status ComputeExact(const std::byte* elements, int64_t count,
                            v1::DetResponse& out,
                            const det::Execution& execution) const;

  Shape shape_;
  int64_t size_ = 0;
  int64_t order_ = 0;
  const DTypeInfo* type_ = nullptr;
  DetSettings settings_;
  double max_exact_seconds_ = 0;
  // The memory for the exact determinant of an ill-conditioned matrix. 0 if
  // such a matrix gets a warning instead.
  int64_t recompute_bytes_ = 0;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_DET_DET_H_
