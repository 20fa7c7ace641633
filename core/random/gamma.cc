// Marsaglia and Tsang's method. With base = shape - 1/3, a standard normal z
// and s = z / (3 sqrt(base)), the candidate base * (1 + s)^3 is kept if a
// standard exponential is above its penalty,
//
//   3 base (s - s^2/2 + s^3/3 - log(1 + s)) = (z s)^2 / 3 * (1/4 - s/5 + ...)
#include "core/random/gamma.h"

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/random/exponential.h"
#include "core/random/math.h"
#include "core/random/normal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/gamma.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
using Reals = hn::Vec<Doubles>;

// base * (1 + s)^3. A small s would lose its digits in 1 + s, and a huge shape
// has no others.
HWY_INLINE Reals GammaCandidate(Reals s, double base) {
  const Doubles d;
  const Reals scale = hn::Set(d, base);
  const Reals three = hn::Set(d, 3);
  const Reals root = hn::Add(s, hn::Set(d, 1));
  const Reals growth =
      hn::Mul(hn::Add(hn::Mul(hn::Add(s, three), s), three), s);
  return hn::IfThenElse(hn::Gt(s, hn::Set(d, -0.125)),
                        hn::Add(scale, hn::Mul(growth, scale)),
                        hn::Mul(hn::Mul(hn::Mul(root, root), root), scale));
}

// Writes the candidates that the first word of their exponential's u is enough
// to keep: the exponential is at least u, and the penalty at most
// (z s)^2 / (12 min(1, 1 + s)). The others get 0; their positions go to `open`,
// and their number is returned.
HWY_FLATTEN size_t KeepClearCandidates(const double* normals,
                                       const uint32_t* words, size_t count,
                                       double base, double step, double* out,
                                       int* open) {
  const Doubles d;
  const hn::Rebind<int32_t, Doubles> di;
  Map(
      d, count, out,
      [=](auto z, auto word) HWY_ATTR {
        const Reals s = hn::Mul(z, hn::Set(d, step));
        const Reals q = hn::Mul(z, s);
        const Reals half_word =
            hn::PromoteTo(d, hn::BitCast(di, hn::ShiftRight<1>(word)));
        const Reals room =
            hn::Mul(hn::Mul(half_word, hn::Set(d, 12 * 0x1p-31)),
                    hn::Min(hn::Add(s, hn::Set(d, 1)), hn::Set(d, 1)));
        return hn::IfThenElseZero(hn::Lt(hn::Mul(q, q), room),
                                  GammaCandidate(s, base));
      },
      normals, words);
  return Where(d, out, count, open,
               [d](auto value) HWY_ATTR { return hn::Eq(value, hn::Zero(d)); });
}

// The penalty over (z s)^2, as a series in s.
constexpr double kPenaltySeries[] = {1.0 / 12, -1.0 / 15, 1.0 / 18, -1.0 / 21,
                                     1.0 / 24, -1.0 / 27, 1.0 / 30, -1.0 / 33};

// Writes each candidate that passes the full test, and 0 for the others.
HWY_FLATTEN void TestCandidates(const double* normals,
                                const double* exponentials, size_t count,
                                double base, double step, double* out) {
  const Doubles d;
  Map(
      d, count, out,
      [=](auto z, auto exponential) HWY_ATTR {
        const Reals product = hn::Mul(z, hn::Set(d, step));
        const auto positive = hn::Gt(product, hn::Set(d, -1));
        const Reals s = hn::IfThenElseZero(positive, product);
        const Reals q = hn::Mul(z, s);
        // The first form of the penalty cancels where s is small.
        const Reals cubic =
            hn::Mul(hn::Add(hn::Mul(hn::Sub(hn::Mul(s, hn::Set(d, 1.0 / 3)),
                                            hn::Set(d, 0.5)),
                                    s),
                            hn::Set(d, 1)),
                    s);
        const Reals penalty = hn::IfThenElse(
            hn::Lt(hn::Abs(s), hn::Set(d, 0x1p-7)),
            hn::Mul(hn::Mul(q, q), Polynomial(d, s, kPenaltySeries)),
            hn::Mul(hn::Sub(cubic, Log1p(d, s)), hn::Set(d, 3 * base)));
        return hn::IfThenElseZero(
            hn::And(positive, hn::Gt(exponential, penalty)),
            GammaCandidate(s, base));
      },
      normals, exponentials);
}

// In the next three, a gamma value is part * exp(-exponential * decay), and the
// exponentials play no part where `decay` is 0.

HWY_FLATTEN void ScaleGammas(const double* parts, const double* exponentials,
                             size_t count, double decay, double scale,
                             double log_scale, double* out) {
  const Doubles d;
  const auto scaled = [d](Reals part, Reals factor) HWY_ATTR {
    return hn::Min(hn::Mul(part, factor), hn::Set(d, DBL_MAX));
  };
  if (decay == 0) {
    return Map(
        d, count, out,
        [=](auto part) HWY_ATTR { return scaled(part, hn::Set(d, scale)); },
        parts);
  }
  // Inside the exponent, a large scale can make up for an underflow.
  Map(
      d, count, out,
      [=](auto part, auto exponential) HWY_ATTR {
        return scaled(
            part,
            ExpOftenZero(d, hn::Sub(hn::Set(d, log_scale),
                                    hn::Mul(exponential, hn::Set(d, decay)))));
      },
      parts, exponentials);
}

// x / (x + y), where x and y are gamma values.
HWY_FLATTEN void DivideGammas(const double* x_parts,
                              const double* x_exponentials, double x_decay,
                              const double* y_parts,
                              const double* y_exponentials, double y_decay,
                              size_t count, double* out) {
  const Doubles d;
  // The smaller share has all its digits, so the larger is 1 minus it.
  const auto share = [d](Reals x, Reals y) HWY_ATTR {
    const Reals smaller = hn::Div(hn::Min(x, y), hn::Add(x, y));
    return hn::IfThenElse(hn::Lt(x, y), smaller,
                          hn::Sub(hn::Set(d, 1), smaller));
  };
  if (x_decay == 0 && y_decay == 0)
    return Map(d, count, out, share, x_parts, y_parts);
  // Both values may underflow, so only the ratio of their factors is applied.
  Map(
      d, count, out,
      [=](auto x, auto x_exponential, auto y, auto y_exponential) HWY_ATTR {
        const Reals lead = hn::Sub(hn::Mul(y_exponential, hn::Set(d, y_decay)),
                                   hn::Mul(x_exponential, hn::Set(d, x_decay)));
        const Reals ratio = ExpOftenZero(d, hn::Neg(hn::Abs(lead)));
        const auto behind = hn::Lt(lead, hn::Zero(d));
        const Reals one = hn::Set(d, 1);
        return share(hn::Mul(x, hn::IfThenElse(behind, ratio, one)),
                     hn::Mul(y, hn::IfThenElse(behind, one, ratio)));
      },
      x_parts, x_exponentials, y_parts, y_exponentials);
}

// z / sqrt(gamma value / shape).
HWY_FLATTEN void DivideNormals(const double* normals, const double* parts,
                               const double* exponentials, size_t count,
                               double shape, double decay, double* out) {
  const Doubles d;
  const auto quotient = [=](Reals z, Reals part) HWY_ATTR {
    return hn::Mul(z, hn::Sqrt(hn::Div(hn::Set(d, shape), part)));
  };
  if (decay == 0) return Map(d, count, out, quotient, normals, parts);
  // The factor is applied in two halves, since the whole could overflow where
  // the result does not. A half stays finite, so that a z of 0 gives 0.
  Map(
      d, count, out,
      [=](auto z, auto part, auto exponential) HWY_ATTR {
        const Reals half =
            Exp(d, hn::Min(hn::Mul(exponential, hn::Set(d, decay / 4)),
                           hn::Set(d, 700)));
        return KeepWithin(hn::Mul(hn::Mul(quotient(z, part), half), half),
                          hn::Set(d, -DBL_MAX), hn::Set(d, DBL_MAX));
      },
      normals, parts, exponentials);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(KeepClearCandidates);
HWY_EXPORT(TestCandidates);
HWY_EXPORT(ScaleGammas);
HWY_EXPORT(DivideGammas);
HWY_EXPORT(DivideNormals);

namespace {

// An attempt fails at most one time in 20, so no element ever needs them all.
constexpr uint32_t kMaxAttempts = 64;
// Where the draws of an element's second value start.
constexpr uint32_t kSecondValue = 256;

// Gamma values of a shape of 1 or more. Attempt j takes its normal from draw
// `draw` + 2j, and its exponential from the next.
void DrawByRejection(const WordSource& words, uint32_t draw, const Block& block,
                     double shape, double* out) {
  const double base = shape - 1.0 / 3;
  const double step = 1 / (3 * std::sqrt(base));
  BlockArray<double> normals;
  BlockArray<uint32_t> first;
  BlockArray<int> positions;
  StandardNormals(words, draw, block.runs, normals.data());
  words.Words(draw + 1, 0, block.runs, first.data());
  size_t open = HWY_DYNAMIC_DISPATCH(KeepClearCandidates)(
      normals.data(), first.data(), block.size, base, step, out,
      positions.data());

  // The few open elements are packed together, and go on as a block of their
  // own.
  BlockArray<Run> runs;
  block.RunsAt(positions.first(open), runs.data());
  for (size_t k = 0; k < open; ++k) normals[k] = normals[positions[k]];
  for (uint32_t attempt = 0; open > 0 && attempt < kMaxAttempts;
       ++attempt, draw += 2) {
    const Block rest = {runs.first(open), static_cast<int>(open)};
    BlockArray<double> values;
    if (attempt > 0) StandardNormals(words, draw, rest.runs, normals.data());
    StandardExponentials(words, draw + 1, rest, values.data());
    HWY_DYNAMIC_DISPATCH(TestCandidates)
    (normals.data(), values.data(), open, base, step, values.data());
    open = 0;
    for (int k = 0; k < rest.size; ++k) {
      out[positions[k]] = values[k];
      positions[open] = positions[k];
      runs[open] = runs[k];
      open += values[k] == 0;
    }
  }
  for (const int position : positions.first(open)) out[position] = base;
}

// Gamma values of any shape, each as part * exp(-exponential * decay). That
// product is left to the caller: with a shape of 0.001, half would underflow.
struct GammaFactors {
  GammaFactors(const WordSource& words, uint32_t draw, const Block& block,
               double shape)
      : decay(shape < 1 ? 1 / shape : 0) {
    DrawByRejection(words, draw + 1, block, shape < 1 ? shape + 1 : shape,
                    parts.data());
    if (shape < 1) StandardExponentials(words, draw, block, drawn_.data());
  }

  // With no decay, any finite numbers will do.
  const double* exponentials() {
    return decay == 0 ? parts.data() : drawn_.data();
  }

  double decay;
  BlockArray<double> parts;

 private:
  BlockArray<double> drawn_;
};

}  // namespace

void GammaValues(const WordSource& words, const Block& block, double alpha,
                 double scale, double* out) {
  GammaFactors x(words, 0, block, alpha);
  HWY_DYNAMIC_DISPATCH(ScaleGammas)
  (x.parts.data(), x.exponentials(), block.size, x.decay, scale,
   portable::Log(scale), out);
}

void BetaValues(const WordSource& words, const Block& block, double alpha,
                double beta, double* out) {
  GammaFactors x(words, 0, block, alpha);
  GammaFactors y(words, kSecondValue, block, beta);
  HWY_DYNAMIC_DISPATCH(DivideGammas)
  (x.parts.data(), x.exponentials(), x.decay, y.parts.data(), y.exponentials(),
   y.decay, block.size, out);
}

void StudentValues(const WordSource& words, const Block& block, double df,
                   double* out) {
  BlockArray<double> normals;
  StandardNormals(words, 0, block.runs, normals.data());
  GammaFactors y(words, kSecondValue, block, df / 2);
  HWY_DYNAMIC_DISPATCH(DivideNormals)
  (normals.data(), y.parts.data(), y.exponentials(), block.size, df / 2,
   y.decay, out);
}

}  // namespace tensorwell
#endif
