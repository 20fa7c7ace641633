// The model of a sum, as sampled errors.
#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_SUMS_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_SUMS_H_

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/check/sum_model.h"
#include "core/formula/deviations.h"
#include "core/formula/graph.h"

namespace tensorwell::formula {

// A sum whose terms come one at a time.
struct RunningSum {
  void Add(double term) {
    repeats += term == previous && term != 0 ? 1 : 0;
    previous = term;
    ++terms;
    total += term;
    peak = std::max(peak, std::abs(total));
    squares += term * term;
  }

  check::SumProfile Profile() const {
    return {.terms = terms,
            .repeated = repeats / std::max(terms - 1, 1.0),
            .peak = peak,
            .squares = squares};
  }

  double total = 0;
  double terms = 0;
  double repeats = 0;
  double previous = 0;
  double peak = 0;
  double squares = 0;
};

// How a kernel may add.
struct Summation {
  // For a plain sum in `graph`.
  static Summation In(const Graph& graph) {
    return {graph.precision().adder, graph.inner_format,
            graph.precision().is_float64};
  }

  check::Adder adder;
  const Format* of_partial_sums;  // Null if they stay in the accumulator.
  bool is_float64;
};

// The errors of sums, in the order of the elements of a dense value.
class SumErrors {
 public:
  SumErrors(const Summation& summation, uint64_t seed, const Value& out)
      : summation_(summation),
        noise_(seed, summation.is_float64),
        exact_(out.exact),
        deviations_(out.deviations) {}

  // For the next element, which must have its value and its terms' deviations.
  // `more` is a further standard deviation, and `lean` a further error of one
  // sign.
  void Add(const check::SumProfile& sum, double more = 0, double lean = 0) {
    double deviation = check::RandomError(sum, summation_.adder) + more;
    if (const Format* format = summation_.of_partial_sums) {
      // A subnormal errs as the least normal does.
      check::SumProfile split = sum;
      if (sum.squares > 0)
        split.peak = std::max(sum.peak, std::ldexp(1, format->min_exponent));
      deviation += check::SplitSumError(split, format->rounding());
    }
    // The squares of tiny float64 terms underflow, but their sum still errs.
    if (sum.peak > 0) deviation += std::numeric_limits<double>::min();
    values_[count_] = *exact_++;
    most_[count_] = std::numbers::sqrt3 * deviation;
    // It is allowed once, and joins the random error as a root sum of squares.
    lean_[count_] = std::numbers::sqrt2 / check::kDeviations *
                    (check::OneSignedError(sum, summation_.adder) + lean);
    if (++count_ == kBlock) Finish();
  }

  // Call this after the last.
  void Finish() {
    noise_.Add(values_, most_, lean_, count_, deviations_);
    deviations_ += count_;
    count_ = 0;
  }

 private:
  Summation summation_;
  Noise noise_;
  const double* exact_;
  Deviations* deviations_;
  size_t count_ = 0;
  double values_[kBlock] = {};
  double most_[kBlock] = {};
  double lean_[kBlock] = {};
};

// The traits of sums or products of elements that have `traits`.
inline Traits TraitsOfTotal(const Traits& traits) {
  return traits.type->is_float() ? traits.Computed()
                                 : Traits::Of(InfoOf(v1::INT64));
}

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_SUMS_H_
