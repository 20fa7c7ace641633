// beta: one gamma value's share of its sum with another.
#include "core/base/status.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/variate_filler.h"
#include "core/random/gamma.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileBeta(const FillContext& context) {
  const v1::Beta& params = context.spec().beta();
  TW_RETURN_IF_ERROR(
      CheckShapeParameter("alpha", params.has_alpha(), params.alpha()));
  TW_RETURN_IF_ERROR(
      CheckShapeParameter("beta", params.has_beta(), params.beta()));
  context.compiled.cost = {.per_element = 120e-9, .per_run = 200e-9};
  return MakeVariateFiller<double>(
      context, "beta",
      [alpha = params.alpha(), beta = params.beta()](
          const WordSource& words, const Block& block, double* out) {
        BetaValues(words, block, alpha, beta, out);
      });
}

}  // namespace tensorwell
