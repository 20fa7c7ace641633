#include "core/det/det.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/base/details.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/det/cancellation.h"
#include "core/det/exact.h"
#include "core/det/exact_work.h"
#include "core/det/floating.h"

namespace tensorwell {
namespace {

using det::Answer;

// No memory holds such a matrix, and below it no size in bytes overflows.
constexpr int64_t kHighestMaxOrder = int64_t{1} << 24;

// That of a matrix whose entries all have `entry_bits` bits.
det::ExactSize DenseSize(int64_t order, int64_t entry_bits) {
  const int64_t order_bits =
      64 - std::countl_zero(static_cast<uint64_t>(order));
  return {order, entry_bits, order * (2 * entry_bits + order_bits) / 2 + 2};
}

// The bits of an entry as an integer, at most.
int64_t WidestEntry(const DTypeInfo& type) {
  if (type.kind == DTypeInfo::kBool) return 1;
  if (!type.is_float()) return type.bits;
  return std::ilogb(type.max_finite) + 1 - type.min_exponent +
         type.mantissa_bits;
}

void Append(absl::Span<const Answer> answers, v1::DetResponse& out) {
  const auto extend = [&](google::protobuf::RepeatedField<double>* list) {
    const auto count = static_cast<int>(answers.size());
    list->Reserve(list->size() + count);
    return list->AddNAlreadyReserved(count);
  };
  double* det = extend(out.mutable_det());
  double* sign = extend(out.mutable_sign());
  double* log_abs_det = extend(out.mutable_log_abs_det());
  for (const Answer& answer : answers) {
    *det++ = answer.det;
    *sign++ = answer.sign;
    *log_abs_det++ = answer.log_abs_det;
  }
}

}  // namespace

absl::StatusOr<DetBatch> DetBatch::Create(ShapeView shape,
                                          const DTypeInfo& type,
                                          const DetSettings& options,
                                          const DetLimits& limits) {
  const DefaultFloatEnvironment environment;
  TW_RETURN_IF_ERROR(InContext("det", ElementCount(shape).status()));
  DetBatch batch;
  TW_ASSIGN_OR_RETURN(batch.shape_, BatchShapeOf(shape));
  if (!type.is_real()) {
    return Invalid("det: the matrices must be real, not ", type.name);
  }
  TW_ASSIGN_OR_RETURN(batch.size_, ElementCount(batch.shape_));
  batch.order_ = shape.back();
  batch.type_ = &InfoOf(type.dtype);
  batch.exact_ = options.exact.value_or(!type.is_float());
  batch.rcond_ = options.rcond;
  batch.max_exact_seconds_ = limits.max_exact_seconds;

  const int64_t max_order = std::min(limits.max_order, kHighestMaxOrder);
  if (batch.order_ > max_order) {
    return PastLimit("--max-order", "det: order ", batch.order_,
                     " is past the limit of ", max_order, "; ");
  }
  if (batch.exact_ && batch.size_ > 0) {
    TW_RETURN_IF_ERROR(det::CheckExactWork(batch.order_,
                                           det::ExactWork({batch.order_, 0, 0}),
                                           limits.max_exact_seconds));
  }
  return batch;
}

int64_t DetBatch::max_answer_bytes() const {
  const int64_t doubles = (rcond_ ? 4 : 3) * int64_t{sizeof(double)};
  if (!has_digits()) return doubles;
  constexpr int64_t kTagLengthAndSign = 8;
  const int64_t bits = DenseSize(order_, WidestEntry(*type_)).det_bits;
  return doubles + kTagLengthAndSign + bits * 31 / 100;  // log10(2) < 0.31.
}

int64_t DetBatch::working_bytes() const {
  constexpr int64_t kSmallBuffers = 128 << 10;
  const int64_t entries = order_ * order_;
  int64_t bytes = kSmallBuffers;
  if (!exact_ || rcond_) {
    // The padded matrix, and the product's copies of two panels.
    bytes += 8 * (entries + order_ * (32 + 2 * det::Lu::kPanelWidth));
  }
  if (exact_) {
    // Two copies as big integers, and one word per word of them in residues.
    bytes += entries * (160 + 3 * WidestEntry(*type_) / 8);
  }
  return bytes;
}

double DetBatch::seconds_per_matrix() const {
  const auto n = static_cast<double>(order_);
  const double elimination = (5 + n * n * (1 + n / 50)) * 1e-9;
  const double rcond = rcond_ ? elimination + (300 + 8 * n * n) * 1e-9 : 0;
  if (!exact_) return elimination + rcond;
  // The entries of a row of floats seldom span more than 16 octaves.
  const int64_t bits =
      type_->is_float() ? type_->mantissa_bits + 16 : WidestEntry(*type_);
  return 1e-7 + rcond +
         std::min(max_exact_seconds_, det::ExactWork(DenseSize(order_, bits)));
}

absl::Status DetBatch::Compute(const std::byte* elements, int64_t count,
                               v1::DetResponse& out,
                               absl::FunctionRef<bool()> cancelled) const {
  const DefaultFloatEnvironment environment;
  if (count == 0) return absl::OkStatus();
  if (order_ == 0) {
    AppendEmptyProducts(count, out);
    return absl::OkStatus();
  }
  return exact_ ? ComputeExact(elements, count, out, cancelled)
                : ComputeFloating(elements, count, out, cancelled);
}

void DetBatch::AppendEmptyProducts(int64_t count, v1::DetResponse& out) const {
  Append(std::vector(count, det::AnswerFor({})), out);
  for (int64_t m = 0; m < count; ++m) {
    if (has_digits()) out.add_exact()->push_back('1');
    if (rcond_) out.add_rcond(1);
  }
}

absl::Status DetBatch::ComputeFloating(
    const std::byte* elements, int64_t count, v1::DetResponse& out,
    absl::FunctionRef<bool()> cancelled) const {
  det::FloatingSolver solver(*type_, order_, cancelled);
  std::vector<Answer> answers;
  for (int64_t first = 0; first < count; first += std::ssize(answers)) {
    TW_RETURN_IF_ERROR(det::CheckCancelled(cancelled));
    answers.resize(std::min(solver.block_size(), count - first));
    const std::byte* block = elements + first * matrix_bytes();
    TW_RETURN_IF_ERROR(solver.Dets(block, std::ssize(answers), answers.data()));
    Append(answers, out);
    for (int64_t m = 0; rcond_ && m < std::ssize(answers); ++m) {
      TW_ASSIGN_OR_RETURN(const double rcond,
                          solver.Rcond(block + m * matrix_bytes()));
      out.add_rcond(answers[m].sign == 0 ? 0 : rcond);
    }
  }
  return absl::OkStatus();
}

absl::Status DetBatch::ComputeExact(const std::byte* elements, int64_t count,
                                    v1::DetResponse& out,
                                    absl::FunctionRef<bool()> cancelled) const {
  det::ExactSolver solver(*type_, order_, max_exact_seconds_, cancelled);
  det::FloatingSolver floating(*type_, order_, cancelled);
  for (int64_t m = 0; m < count; ++m) {
    TW_RETURN_IF_ERROR(det::CheckCancelled(cancelled));
    const std::byte* matrix = elements + m * matrix_bytes();
    TW_ASSIGN_OR_RETURN(
        const Answer answer,
        solver.Det(matrix, has_digits() ? out.add_exact() : nullptr));
    Append({&answer, 1}, out);
    if (!rcond_) continue;
    TW_ASSIGN_OR_RETURN(const double rcond, floating.Rcond(matrix));
    out.add_rcond(answer.sign == 0 ? 0 : rcond);
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
