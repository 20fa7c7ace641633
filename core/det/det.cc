#include "core/det/det.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/base/details.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/det/answers.h"
#include "core/det/condition.h"
#include "core/det/exact.h"
#include "core/det/exact_work.h"
#include "core/det/floating.h"

namespace tensorwell {
namespace {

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

absl::Status CheckSettings(const DetSettings& settings, const DTypeInfo& type) {
  if (!type.is_real() && settings.exact.value_or(false)) {
    return Invalid("det: exact determinants need real matrices, not ",
                   type.name, "; turn exact off");
  }
  const DTypeInfo* result = FindDType(settings.round_to);
  if (result == nullptr || !result->is_float() || result->is_exponent_only()) {
    return Invalid(
        "det: round_to must be a real float dtype with a sign, such "
        "as float32, not ",
        result ? std::string(result->name) : absl::StrCat(settings.round_to));
  }
  return absl::OkStatus();
}

// The memory for any matrix of floats whose exact determinant is within the
// limit on time, or as much of that as may be set aside. 0 if there is no such
// matrix.
int64_t RecomputeBytes(int64_t order, const DTypeInfo& type,
                       const DetLimits& limits) {
  const int64_t most = limits.max_memory_bytes / 4;
  if (det::ExactWork({order, 0, 0}) > limits.max_exact_seconds ||
      det::ExactBytes({order, 0, 0}) > most) {
    return 0;
  }
  constexpr int64_t kFewestBits = 128;
  int64_t bits = WidestEntry(type);
  while (bits / 2 > kFewestBits && det::ExactWork(DenseSize(order, bits / 2)) >
                                       limits.max_exact_seconds) {
    bits /= 2;
  }
  return std::min(most, det::ExactBytes(DenseSize(order, bits)));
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
  TW_RETURN_IF_ERROR(CheckSettings(options, type));
  TW_ASSIGN_OR_RETURN(batch.size_, ElementCount(batch.shape_));
  batch.order_ = shape.back();
  batch.type_ = &InfoOf(type.dtype);
  batch.settings_ = options;
  batch.max_exact_seconds_ = limits.max_exact_seconds;

  const int64_t max_order = std::min(limits.max_order, kHighestMaxOrder);
  if (batch.order_ > max_order) {
    return PastLimit("--max-order", "det: order ", batch.order_,
                     " is past the limit of ", max_order, "; ");
  }
  if (batch.is_exact() && batch.size_ > 0) {
    TW_RETURN_IF_ERROR(det::CheckExactWork(batch.order_,
                                           det::ExactWork({batch.order_, 0, 0}),
                                           limits.max_exact_seconds));
  }
  if (!options.exact && type.is_float()) {
    batch.recompute_bytes_ = RecomputeBytes(batch.order_, type, limits);
  }
  return batch;
}

int64_t DetBatch::max_answer_bytes() const {
  const int64_t doubles = int64_t{sizeof(double)} *
                          (1 + 2 * type_->parts() + (settings_.rcond ? 1 : 0) +
                           (settings_.condition ? 1 : 0));
  if (!has_digits()) return doubles;
  constexpr int64_t kTagLengthAndSign = 8;
  const int64_t bits = DenseSize(order_, WidestEntry(*type_)).det_bits;
  return doubles + kTagLengthAndSign + bits * 31 / 100;  // log10(2) < 0.31.
}

int64_t DetBatch::working_bytes(int threads) const {
  constexpr int64_t kSmallBuffers = 256 << 10;
  const int64_t entry_bytes = int64_t{8} * type_->parts();
  int64_t bytes = kSmallBuffers;
  if (!is_exact() || wants_assessments()) {
    // The padded matrix and the probes. Each task has the product's copies of
    // two panels, and four strips while it measures the condition.
    const int64_t tasks =
        std::min<int64_t>(threads, order_ / det::kInverseStripWidth + 1);
    const int64_t columns_of_task =
        2 * std::min(order_, det::kPanelWidth) +
        4 * std::min(order_, det::kInverseStripWidth);
    bytes += entry_bytes * order_ * (order_ + 64 + tasks * columns_of_task);
  }
  if (is_exact()) {
    bytes += det::ExactBytes(DenseSize(order_, WidestEntry(*type_)), threads);
  } else if (recompute_bytes_ > 0) {
    const det::ExactSize least = {order_, 0, 0};
    bytes += recompute_bytes_ + det::ExactBytes(least, threads) -
             det::ExactBytes(least);
  }
  return bytes;
}

double DetBatch::EliminationSeconds() const {
  const auto n = static_cast<double>(order_);
  return (type_->is_real() ? 1 : 6) * (5 + n * n * (1 + n / 50)) * 1e-9;
}

double DetBatch::AssessmentSeconds() const {
  const auto n = static_cast<double>(order_);
  return 5 * EliminationSeconds() + (1000 + 8 * n * n) * 1e-9;
}

double DetBatch::seconds_per_matrix() const {
  const auto n = static_cast<double>(order_);
  double assessment = settings_.condition ? AssessmentSeconds() : 0;
  if (settings_.rcond)
    assessment += EliminationSeconds() + (300 + 8 * n * n) * 1e-9;
  if (!is_exact()) return EliminationSeconds() + assessment;
  // The entries of a row of floats seldom span more than 16 octaves.
  const int64_t bits =
      type_->is_float() ? type_->mantissa_bits + 16 : WidestEntry(*type_);
  return 1e-7 + assessment +
         std::min(max_exact_seconds_, det::ExactWork(DenseSize(order_, bits)));
}

ThreadTeam DetBatch::UsefulPartOf(ThreadTeam team, int64_t memory) const {
  constexpr double kLeastSecondsToShare = 2e-3;
  if (seconds_per_matrix() < kLeastSecondsToShare) return {};
  while (team.size > 1 && working_bytes(team.size) > memory) --team.size;
  return team;
}

absl::Status DetBatch::Compute(const std::byte* elements, int64_t count,
                               v1::DetResponse& out,
                               const det::Execution& execution,
                               double spare_seconds) const {
  const DefaultFloatEnvironment environment;
  if (count == 0) return absl::OkStatus();
  if (order_ == 0) {
    type_->is_real() ? AddEmptyProducts<double>(count, out)
                     : AddEmptyProducts<det::Complex>(count, out);
    return absl::OkStatus();
  }
  if (is_exact()) return ComputeExact(elements, count, out, execution);
  if (type_->is_real()) {
    return det::FloatingSolver<double>(*this, out, execution, spare_seconds)
        .Solve(elements, count);
  }
  return det::FloatingSolver<det::Complex>(*this, out, execution, spare_seconds)
      .Solve(elements, count);
}

// The answers for matrices of order 0.
template <typename T>
void DetBatch::AddEmptyProducts(int64_t count, v1::DetResponse& out) const {
  det::AnswerWriter writer(settings_, out);
  det::Answers<T> one;
  one.Set(0, det::AnswerFor<T>({}));
  for (int64_t m = 0; m < count; ++m) {
    writer.Add(one, 1);
    writer.AddAssessment({.rcond = 1}, /*is_singular=*/false);
    if (has_digits()) out.add_exact("1");
  }
}

absl::Status DetBatch::ComputeExact(const std::byte* elements, int64_t count,
                                    v1::DetResponse& out,
                                    const det::Execution& execution) const {
  det::AnswerWriter writer(settings_, out);
  det::ExactSolver solver(*type_, order_, settings_.round_to != v1::FLOAT64,
                          max_exact_seconds_, execution);
  det::Elimination<double> elimination(*type_, order_, execution);
  det::Answers<double> answers;
  for (int64_t m = 0; m < count; ++m) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    const std::byte* matrix = elements + m * matrix_bytes();
    solver.Load(matrix);
    TW_ASSIGN_OR_RETURN(const det::Answer<double> answer,
                        solver.Det(has_digits() ? out.add_exact() : nullptr));
    answers.Set(0, answer);
    writer.Add(answers, 1);
    if (!wants_assessments()) continue;
    TW_ASSIGN_OR_RETURN(
        const det::Assessment assessment,
        elimination.Assess(matrix, {settings_.rcond, settings_.condition}));
    writer.AddAssessment(assessment, answer.sign == 0);
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
