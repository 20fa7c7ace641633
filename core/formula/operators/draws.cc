// Random draws, which have no true value and are judged by their law.
#include <cmath>
#include <numeric>

#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/indexing.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/reductions.h"

namespace tensorwell::formula {
namespace {

// The kernel's own draws, as far as they can have come from the probabilities.
// Where there are too many ones it gives 0, and where too few, 1.
//
// Ones are counted among all draws, the unlikely ones and the likely ones, so
// that draws from 1 - p fail too. By Bernstein's inequality, right draws fail
// less than once in 10^9 times.
Expr PlausibleDraws(const Call& c) {
  const double log_odds = std::log(6e9);  // Three counts, of two tails each.
  const DTypeInfo& wide = InfoOf(v1::FLOAT32);
  const Expr zero = c.graph.Number(0);
  const Expr one = c.graph.Number(1);
  const Expr p = Cast(Broadcast(c[0], c[1].shape()), wide);
  const Expr drawn = Cast(c[1], InfoOf(v1::BOOL));
  Axes all(p.rank());
  std::iota(all.begin(), all.end(), 0);
  const Expr half = c.graph.Number(0.5);
  Expr draws = drawn;
  for (const Expr& counted :
       {one, Apply("less", p, half), Apply("greater_equal", p, half)}) {
    const Expr excess = Sum(Where(counted, drawn - p, zero), all);
    const Expr variance = Sum(Where(counted, p - p * p, zero), all);
    const Expr most =
        Apply("sqrt", variance * (2 * log_odds) + log_odds * log_odds / 9) +
        log_odds / 3;
    const Expr mended = Where(Apply("greater", excess, most), zero,
                              Where(Apply("less", excess, -most), one, draws));
    draws = Where(counted, mended, draws);
  }
  return Where(Apply("less_equal", p, zero), zero,
               Where(Apply("greater_equal", p, one), one, draws));
}

}  // namespace

std::vector<Operator> DrawOperators() {
  return {{"bernoulli", {2}, "", PlausibleDraws}};
}

}  // namespace tensorwell::formula
