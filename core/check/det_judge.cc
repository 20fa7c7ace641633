// Determinants that must be as close to the true ones as rounding explains.
#include "core/check/det_judge.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/check/spec_judges.h"
#include "core/det/kernel_bound.h"
#include "core/tensor/element.h"

namespace tensorwell::check {
namespace {

// Up to here, an exact determinant is quick whatever its entries.
constexpr int64_t kMaxExactOrder = 16;

// Any greater magnitude is judged as this one is.
constexpr double kMostLogarithm = 5000;

// Part `part` of the only determinant in `answer`, also past a double's range.
long double PartOfDet(const v1::DetResponse& answer, int part) {
  const double sign = part == 0 ? answer.sign(0) : answer.sign_imag(0);
  const bool is_out_of_range =
      std::ranges::any_of(answer.warnings(), [](const auto& warning) {
        return warning.kind() == v1::DetWarning::OUT_OF_RANGE;
      });
  if (!is_out_of_range || sign == 0) {
    return part == 0 ? answer.det(0) : answer.det_imag(0);
  }
  return sign *
         std::exp(std::min<long double>(answer.log_abs_det(0), kMostLogarithm));
}

// For a determinant past kMostLogarithm, which was judged at that magnitude.
// The verdict stays, and the report shows the true value as infinite.
void ReportAsInfinite(Comparison& comparison) {
  for (long double& part : comparison.exact) {
    if (part != 0) part *= INFINITY;
  }
  comparison.error = comparison.error > comparison.bound ? INFINITY : 0;
  comparison.bound = 0;
}

class DetJudge final : public Judge {
 public:
  // `reference` gives the true values, and `assessed` tells what a bound costs.
  DetJudge(const CompiledSpec& matrices, const DTypeInfo& type,
           const DTypeInfo& accumulator, DetBatch reference, DetBatch assessed,
           const CompileOptions& work)
      : matrices_(matrices),
        type_(type),
        accumulator_(accumulator),
        reference_(std::move(reference)),
        assessed_(std::move(assessed)),
        team_(assessed_.UsefulPartOf(work.team, work.working_memory)),
        cancelled_(work.cancelled ? work.cancelled : det::NeverCancelled) {}

  absl::StatusOr<Findings> Examine(absl::Span<const Run> runs,
                                   const std::byte* actual) const override {
    const DefaultFloatEnvironment environment;
    const int64_t area = reference_.order() * reference_.order();
    Findings findings;
    std::vector<std::byte> elements;
    for (const Run& run : runs) {
      elements.resize(run.count * reference_.matrix_bytes());
      const Run entries = {run.first * area, run.count * area};
      if (area > 0) matrices_.filler->Fill({&entries, 1}, elements.data());
      for (int64_t k = 0; k < run.count; ++k, actual += type_.size) {
        TW_ASSIGN_OR_RETURN(
            Comparison comparison,
            Compare(actual, elements.data() + k * reference_.matrix_bytes()));
        comparison.index = run.first + k;
        findings.outcomes.push_back(Decide(comparison, findings.tally));
      }
    }
    return findings;
  }

  std::string Rule() const override {
    return absl::StrCat("the rounding of elimination in ", accumulator_.name,
                        ", times each determinant's condition");
  }

  int64_t StripeElements(int64_t /*row_length*/) const override {
    constexpr double kStripeSeconds = 2e-3;
    return 1 + static_cast<int64_t>(kStripeSeconds / SecondsPerMatrix());
  }

  int64_t WorkingBytes(int64_t count) const override {
    const int64_t widened =
        reference_.order() * reference_.order() * 8 * type_.parts();
    return matrices_.working_bytes + count * (reference_.matrix_bytes() + 1) +
           std::max(reference_.working_bytes(team_.size),
                    assessed_.working_bytes(team_.size) + widened);
  }

  double SecondsFor(int64_t count) const override {
    return (matrices_.grain_size > 1 ? kSecondsOfGrain : 0) +
           static_cast<double>(count) * SecondsPerMatrix();
  }

 private:
  double SecondsPerMatrix() const {
    const auto order = static_cast<double>(reference_.order());
    return order * order * matrices_.cost.per_element +
           reference_.seconds_per_matrix() + 2 * assessed_.seconds_per_matrix();
  }

  absl::StatusOr<Comparison> Compare(const std::byte* actual,
                                     const std::byte* matrix) const {
    const det::Execution execution = {cancelled_, team_};
    v1::DetResponse answer;
    TW_RETURN_IF_ERROR(reference_.Compute(matrix, 1, answer, execution));
    const DTypeInfo& part = PartOf(type_);
    Comparison comparison;
    bool is_finite = true;
    bool is_nan = false;
    for (int k = 0; k < type_.parts(); ++k, actual += part.size) {
      const long double got = comparison.actual[k] = LoadNumber(actual, part);
      const long double exact = comparison.exact[k] = PartOfDet(answer, k);
      is_finite = is_finite && std::isfinite(got);
      is_nan = is_nan || std::isnan(got);
      // An infinity stands for all that lies past the largest value.
      const long double distance =
          std::isinf(got)
              ? std::max(0.0L, part.max_finite - (got > 0 ? exact : -exact))
              : got - exact;
      comparison.error =
          std::hypot(comparison.error, std::isnan(got) ? INFINITY : distance);
    }
    if (std::isnan(answer.det(0))) {
      // From an infinite entry, a kernel may make either NaN or an infinity.
      const bool passes = is_nan || (!is_finite && HasInfiniteEntry(matrix));
      comparison.error = passes ? 0 : INFINITY;
      return comparison;
    }

    // The reference has roundings of its own, in float64.
    const double unit = std::ldexp(0.5, -accumulator_.mantissa_bits) + 0x1p-53;
    TW_ASSIGN_OR_RETURN(
        const det::KernelBound bound,
        det::BoundKernelError(matrix, *matrices_.type, reference_.order(), unit,
                              execution));
    const long double size =
        std::hypot(comparison.exact[0], comparison.exact[1]);
    const long double unrounded =
        bound.relative * size + bound.absolute +
        accumulator_.min_positive() *
            static_cast<long double>(reference_.order());
    comparison.bound = unrounded +
                       std::ldexp(size + unrounded, -part.mantissa_bits - 1) +
                       0.5L * part.min_positive() * type_.parts();
    if (size == 0 && bound.hides_rank && comparison.error <= comparison.bound) {
      comparison.bound = INFINITY;  // Passing shows nothing.
    }
    if (answer.log_abs_det(0) > kMostLogarithm && comparison.bound < size) {
      ReportAsInfinite(comparison);
    }
    return comparison;
  }

  bool HasInfiniteEntry(const std::byte* matrix) const {
    const int64_t order = reference_.order();
    std::vector<double> parts(order * order * matrices_.type->parts());
    LoadDoubles(matrix, *matrices_.type, absl::MakeSpan(parts));
    return std::ranges::any_of(parts, [](double x) { return std::isinf(x); });
  }

  static Outcome Decide(Comparison& comparison, Tally& tally) {
    if (!std::isfinite(comparison.bound)) return Outcome::kNoBound;
    const long double size =
        std::hypot(comparison.exact[0], comparison.exact[1]);
    // A determinant past the range of a double still counts as a number.
    const auto bounded = [](long double x) {
      return static_cast<double>(std::isfinite(x) && x != 0 ? 1 : x);
    };
    tally.Weigh(bounded(std::hypot(comparison.actual[0], comparison.actual[1])),
                bounded(size), size / 2 <= comparison.bound);
    comparison.excess =
        comparison.error == 0 ? 0 : comparison.error / comparison.bound;
    tally.Consider(comparison);
    return comparison.error > comparison.bound ? Outcome::kWrong
                                               : Outcome::kRight;
  }

  const CompiledSpec& matrices_;
  const DTypeInfo& type_;
  const DTypeInfo& accumulator_;
  const DetBatch reference_;
  const DetBatch assessed_;
  const ThreadTeam team_;
  const std::function<bool()> cancelled_;
};

// The dtype of the numbers in which the kernel computes.
absl::StatusOr<DType> AccumulatorForDets(const v1::CheckOptions& options) {
  if (options.proven() || options.flush_to_zero() || options.ulps() != 0 ||
      options.bit_exact() ||
      options.rounding() != v1::CheckOptions::ROUNDING_UNSPECIFIED ||
      options.input_precision() != v1::CheckOptions::PRECISION_UNSPECIFIED) {
    return Invalid(
        "determinants take only the options accumulate, sample and allow_weak");
  }
  const DTypeInfo* accumulator = FindDType(options.accumulate());
  if (accumulator == nullptr || !PartOf(*accumulator).has_infinity) {
    return Invalid(
        "determinants need accumulate: the float dtype in which the "
        "kernel eliminates, such as float32");
  }
  return PartOf(*accumulator).dtype;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Judge>> JudgeDeterminants(
    ShapeView shape, const DTypeInfo& type, const CompiledSpec& matrices,
    const v1::CheckOptions& options, const DetLimits& limits,
    const CompileOptions& work) {
  TW_ASSIGN_OR_RETURN(const DType accumulator, AccumulatorForDets(options));
  const DTypeInfo& entry = *matrices.type;
  TW_ASSIGN_OR_RETURN(
      DetBatch assessed,
      DetBatch::Create(matrices.shape, entry,
                       {.exact = false, .condition = true}, limits));
  if (shape != ShapeView(assessed.shape())) {
    return Invalid("the tensor has shape ", FormatShape(shape),
                   ", but the determinants have ",
                   FormatShape(assessed.shape()));
  }
  if (!PartOf(type).has_infinity || type.is_real() != entry.is_real()) {
    return Invalid("the tensor is ", type.name, ", but determinants of ",
                   entry.name, " matrices need a dtype such as ",
                   entry.is_real() ? "float32" : "complex64");
  }
  const bool exact = entry.is_real() && assessed.order() <= kMaxExactOrder;
  TW_ASSIGN_OR_RETURN(
      DetBatch reference,
      DetBatch::Create(matrices.shape, entry, {.exact = exact}, limits));
  return std::make_unique<DetJudge>(matrices, type, InfoOf(accumulator),
                                    std::move(reference), std::move(assessed),
                                    work);
}

}  // namespace tensorwell::check
