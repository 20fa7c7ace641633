#include "core/det/floating.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/base/status.h"
#include "core/det/exact_work.h"
#include "core/det/screen.h"
#include "core/tensor/element.h"

namespace tensorwell::det {

template <typename T>
FloatingSolver<T>::FloatingSolver(const DetBatch& batch, v1::DetResponse& out,
                                  const Execution& execution,
                                  double spare_seconds)
    : batch_(batch),
      execution_(execution),
      spare_seconds_(spare_seconds),
      writer_(batch.settings_, out),
      elimination_(*batch.type_, batch.order(), execution) {
  if (batch.order() <= kMaxLaneOrder) lanes_.emplace(batch.order());
}

template <typename T>
absl::Status FloatingSolver<T>::Solve(const std::byte* matrices,
                                      int64_t count) {
  const int64_t block_size = lanes_ ? lanes_->block_size() : 1;
  for (int64_t first = 0; first < count; first += block_size) {
    TW_RETURN_IF_ERROR(execution_.CheckCancelled());
    const int64_t size = std::min(block_size, count - first);
    const std::byte* block = matrices + first * batch_.matrix_bytes();
    if (lanes_) lanes_->Eliminate(Widen(block, size), size, answers_);
    if (!answers_.are_all_normal || batch_.wants_assessments()) {
      for (int64_t m = 0; m < size; ++m) {
        TW_RETURN_IF_ERROR(Finish(block + m * batch_.matrix_bytes(), m));
      }
    }
    writer_.Add(answers_, size);
  }
  return absl::OkStatus();
}

template <typename T>
const std::byte* FloatingSolver<T>::Widen(const std::byte* matrices,
                                          int64_t count) {
  const DTypeInfo& type = *batch_.type_;
  if (PartOf(type).dtype == v1::FLOAT64) return matrices;
  widened_.resize(count * batch_.order() * batch_.order() * type.parts());
  LoadDoubles(matrices, type, absl::MakeSpan(widened_));
  return reinterpret_cast<const std::byte*>(widened_.data());
}

template <typename T>
absl::StatusOr<bool> FloatingSolver<T>::Eliminate(const std::byte* matrix,
                                                  int64_t m) {
  if (lanes_ && lanes_->verdict(m) == Verdict::kCleared) {
    if (!lanes_->IsPlain(m)) answers_.Set(m, AnswerFor(lanes_->det(m)));
    return true;
  }
  if (lanes_) TW_RETURN_IF_ERROR(Spend(batch_.AssessmentSeconds()));
  TW_ASSIGN_OR_RETURN(Scaled<T> det, elimination_.Det(matrix));
  // With `exact` off, the lanes' result stands wherever it was stable. They
  // divide by the pivot, so equal rows give exactly 0.
  if (!kIsComplex<T> && lanes_ && batch_.settings_.exact == false &&
      elimination_.Accepts(lanes_->verdict(m), matrix)) {
    det = lanes_->det(m);
  }
  answers_.Set(m, AnswerFor(det));
  return elimination_.IsCleared();
}

template <typename T>
absl::Status FloatingSolver<T>::Finish(const std::byte* matrix, int64_t m) {
  TW_ASSIGN_OR_RETURN(const bool cleared, Eliminate(matrix, m));
  if (cleared && !batch_.wants_assessments()) return absl::OkStatus();
  if (!cleared && !lanes_)
    TW_RETURN_IF_ERROR(Spend(batch_.AssessmentSeconds()));
  const DetSettings& settings = batch_.settings_;
  TW_ASSIGN_OR_RETURN(
      const Assessment assessment,
      elimination_.Assess(matrix,
                          {.rcond = settings.rcond,
                           .condition = settings.condition || !cleared}));
  if (!cleared && assessment.magnification > kMostMagnification) {
    TW_ASSIGN_OR_RETURN(const bool recomputed, Recompute(matrix, m));
    if (!recomputed) writer_.WarnOfLostDigits(m, assessment);
  }
  writer_.AddAssessment(assessment, answers_.sign[m] == 0.0);
  return absl::OkStatus();
}

template <typename T>
absl::StatusOr<bool> FloatingSolver<T>::Recompute(const std::byte* matrix,
                                                  int64_t m) {
  if (batch_.recompute_bytes_ == 0) return false;
  if (!exact_) {
    exact_.emplace(*batch_.type_, batch_.order(),
                   batch_.settings_.round_to != v1::FLOAT64,
                   batch_.max_exact_seconds_, execution_);
  }
  const ExactSize& size = exact_->Load(matrix);
  if (ExactBytes(size) > batch_.recompute_bytes_) return false;
  TW_RETURN_IF_ERROR(Spend(ExactWork(size)));
  const absl::StatusOr<Answer<double>> answer = exact_->Det();
  if (absl::IsResourceExhausted(answer.status())) return false;
  TW_RETURN_IF_ERROR(answer.status());
  answers_.Set(m, {answer->det, answer->sign, answer->log_abs_det});
  return true;
}

template <typename T>
absl::Status FloatingSolver<T>::Spend(double seconds) {
  spare_seconds_ -= seconds;
  if (spare_seconds_ < 0) {
    return absl::DeadlineExceededError("det: the matrices need more time");
  }
  return execution_.CheckCancelled();
}

template class FloatingSolver<double>;
template class FloatingSolver<Complex>;

}  // namespace tensorwell::det
