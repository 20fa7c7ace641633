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

template <typename T>
absl::Status AddAssessment(det::Elimination<T>& elimination,
                           const std::byte* matrix, det::AnswerWriter& writer) {
  TW_ASSIGN_OR_RETURN(const det::Assessment assessment,
                      elimination.Assess(matrix, writer.questions()));
  writer.AddAssessment(assessment);
  return absl::OkStatus();
}

// The answers for matrices of order 0.
template <typename T>
void AddEmptyProducts(int64_t count, det::AnswerWriter& writer) {
  det::Answers<T> one;
  one.Set(0, det::AnswerFor<T>({}));
  for (int64_t m = 0; m < count; ++m) {
    writer.Add(one, 1);
    if (writer.wants_assessments()) writer.AddAssessment({.rcond = 1});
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
  TW_RETURN_IF_ERROR(CheckSettings(options, type));
  TW_ASSIGN_OR_RETURN(batch.size_, ElementCount(batch.shape_));
  batch.order_ = shape.back();
  batch.type_ = &InfoOf(type.dtype);
  batch.settings_ = options;
  batch.settings_.exact =
      options.exact.value_or(type.is_real() && !type.is_float());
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
  constexpr int64_t kSmallBuffers = 128 << 10;
  const int64_t entries = order_ * order_;
  const int64_t entry_bytes = int64_t{8} * type_->parts();
  const bool assesses = settings_.rcond || settings_.condition;
  const int64_t tasks =
      std::min<int64_t>(threads, order_ / det::kInverseStripWidth + 1);
  int64_t bytes = kSmallBuffers;
  if (!is_exact() || assesses) {
    // The padded matrix, and in each task the product's copies of two panels.
    bytes +=
        entry_bytes * (entries + order_ * (32 + tasks * 2 * det::kPanelWidth));
  }
  if (assesses) {
    // The squares of U, and in each task three strips.
    bytes += 8 * entries +
             entry_bytes * order_ * tasks * 3 * det::kInverseStripWidth;
  }
  if (is_exact()) {
    // Two copies as big integers, and one word per word of them in residues.
    bytes += entries * (160 + 3 * WidestEntry(*type_) / 8);
    // Each further thread has residues, and FLINT's copy of them.
    bytes += entries * 16 * (threads - 1);
  }
  return bytes;
}

double DetBatch::seconds_per_matrix() const {
  const auto n = static_cast<double>(order_);
  const double real = (5 + n * n * (1 + n / 50)) * 1e-9;
  const double elimination = type_->is_real() ? real : 2e-7 + 6 * real;
  double assessment = 0;
  if (settings_.rcond) assessment += elimination + (300 + 8 * n * n) * 1e-9;
  if (settings_.condition)
    assessment += 5 * elimination + (1000 + 8 * n * n) * 1e-9;
  if (!is_exact()) return elimination + assessment;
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
                               const det::Execution& execution) const {
  const DefaultFloatEnvironment environment;
  if (count == 0) return absl::OkStatus();
  if (is_exact()) return ComputeExact(elements, count, out, execution);
  return type_->is_real()
             ? ComputeFloating<double>(elements, count, out, execution)
             : ComputeFloating<det::Complex>(elements, count, out, execution);
}

template <typename T>
absl::Status DetBatch::ComputeFloating(const std::byte* elements, int64_t count,
                                       v1::DetResponse& out,
                                       const det::Execution& execution) const {
  det::AnswerWriter writer(settings_, out);
  if (order_ == 0) {
    AddEmptyProducts<T>(count, writer);
    return absl::OkStatus();
  }
  det::FloatingSolver<T> solver(*type_, order_, execution);
  det::Answers<T> answers;
  const int64_t block_size = solver.block_size();
  for (int64_t first = 0; first < count; first += block_size) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    const int64_t size = std::min(block_size, count - first);
    const std::byte* block = elements + first * matrix_bytes();
    TW_RETURN_IF_ERROR(solver.Dets(block, size, answers));
    writer.Add(answers, size);
    for (int64_t m = 0; writer.wants_assessments() && m < size; ++m) {
      TW_RETURN_IF_ERROR(AddAssessment(solver.elimination(),
                                       block + m * matrix_bytes(), writer));
    }
  }
  return absl::OkStatus();
}

absl::Status DetBatch::ComputeExact(const std::byte* elements, int64_t count,
                                    v1::DetResponse& out,
                                    const det::Execution& execution) const {
  det::AnswerWriter writer(settings_, out);
  if (order_ == 0) {
    AddEmptyProducts<double>(count, writer);
    for (int64_t m = 0; has_digits() && m < count; ++m)
      out.add_exact()->push_back('1');
    return absl::OkStatus();
  }
  det::ExactSolver solver(*type_, order_, settings_.round_to != v1::FLOAT64,
                          max_exact_seconds_, execution);
  det::Elimination<double> elimination(*type_, order_, execution);
  det::Answers<double> answers;
  for (int64_t m = 0; m < count; ++m) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    const std::byte* matrix = elements + m * matrix_bytes();
    TW_ASSIGN_OR_RETURN(
        const det::Answer<double> answer,
        solver.Det(matrix, has_digits() ? out.add_exact() : nullptr));
    answers.Set(0, answer);
    writer.Add(answers, 1);
    if (writer.wants_assessments()) {
      TW_RETURN_IF_ERROR(AddAssessment(elimination, matrix, writer));
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
