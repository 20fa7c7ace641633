#include "core/formula/allowance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/fill/runs.h"

namespace tensorwell::formula {
namespace {

int64_t OffsetOf(int64_t index, ShapeView shape, const Value& value) {
  int64_t offset = 0;
  for (int axis = value.box.rank(); axis-- > 0; index /= shape[axis]) {
    offset +=
        (index % shape[axis] - value.box.start[axis]) * value.strides[axis];
  }
  return offset;
}

}  // namespace

Allowance::Allowance(const Precision& precision, const Target& target)
    : precision_(precision), type_(*target.rounded_to) {
  if (!type_.is_float() || !target.expected_type->is_float()) return;
  rounding_ = std::ldexp(0.5, -type_.mantissa_bits);
  least_normal_ = std::ldexp(1, type_.min_exponent);
  underflow_ = precision.is_float64 ? std::numeric_limits<double>::min()
                                    : std::numeric_limits<float>::min();
}

// On the side of the true value: below a power of two the gap is half as wide.
inline double Allowance::HalfUlp(double actual, double exact) const {
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  const auto bits = std::bit_cast<uint64_t>(std::abs(actual)) -
                    (std::abs(exact) < std::abs(actual) ? 1 : 0);
  return rounding_ *
         std::max(std::bit_cast<double>(bits & kExponent), least_normal_);
}

[[gnu::always_inline]] inline check::Outcome Allowance::Judge(
    int64_t index, double actual, double exact, double spread,
    check::Tally& tally, double& worst) const {
  if (!std::isfinite(spread)) return check::Outcome::kNoBound;
  double bound = check::kDeviations * precision_.scale() * spread + underflow_;
  double error = std::abs(actual - exact);
  if (std::isfinite(error)) {
    bound += HalfUlp(actual, exact);
    if (precision_.flushes && actual == 0) bound += least_normal_;
  } else {
    const double largest = type_.max_finite;
    const bool overflows =
        std::isinf(actual) && actual * exact > 0 &&
        std::abs(exact) + bound >= largest + HalfUlp(largest, largest);
    const bool agrees = actual == exact ||
                        (std::isnan(actual) && std::isnan(exact)) || overflows;
    error = agrees ? 0 : INFINITY;
  }
  if (type_.kind == DTypeInfo::kBool && bound >= 1) {
    return check::Outcome::kNoBound;  // It could be either.
  }
  if (type_.is_float())
    tally.Weigh(actual, exact, std::abs(exact) / 2 <= bound);
  // Only few elements are worth a division.
  if (worst < 0 || (error > 0 && !(error < worst * bound))) {
    tally.Consider({.index = index,
                    .actual = {actual},
                    .exact = {exact},
                    .bound = bound,
                    .error = error,
                    .excess = error == 0 ? 0 : error / bound});
    worst = static_cast<double>(tally.worst.excess);
  }
  return error <= bound ? check::Outcome::kRight : check::Outcome::kWrong;
}

check::Findings Allowance::Examine(const Value& actual, const Value& expected,
                                   ShapeView shape,
                                   absl::Span<const Run> runs) const {
  check::Findings findings;
  findings.outcomes.resize(ElementsIn(runs));
  check::Outcome* outcome = findings.outcomes.data();
  const int64_t width = shape.empty() ? 1 : shape.back();
  const int64_t step = shape.empty() ? 0 : expected.strides.back();
  double spreads[kBlock] = {};
  double worst = -1;
  ForEachRowPiece(runs, width, [&](RowPiece piece) {
    const int64_t first = piece.row * width + piece.column;
    const double* const given = actual.exact + OffsetOf(first, shape, actual);
    const int64_t at = OffsetOf(first, shape, expected);
    for (int64_t done = 0; done < piece.count; done += kBlock) {
      const int64_t count = std::min<int64_t>(kBlock, piece.count - done);
      if (expected.deviations != nullptr) {
        StandardDeviations(expected.deviations + at + done * step, step, count,
                           spreads);
      }
      for (int64_t k = done; k < done + count; ++k) {
        *outcome++ = Judge(first + k, given[k], expected.exact[at + k * step],
                           spreads[k - done], findings.tally, worst);
      }
    }
  });
  return findings;
}

std::string Allowance::Rule() const {
  std::string rule =
      absl::StrCat("what rounding in ",
                   precision_.is_float64 ? "float64" : "float32", " explains");
  if (precision_.adder.rounding > kFloat32.rounding()) {
    rule += ", with sums in 16 bits";
  }
  if (precision_.narrow != nullptr) {
    absl::StrAppend(&rule, ", with `rounding` ",
                    absl::AsciiStrToLower(
                        v1::CheckOptions::Rounding_Name(precision_.rounding)));
  }
  if (precision_.of_factors != nullptr) rule += ", from cut matrix operands";
  if (rounding_ > 0) absl::StrAppend(&rule, ", and rounding to ", type_.name);
  return rule;
}

}  // namespace tensorwell::formula
