// gamma: the density is proportional to x^(alpha - 1) * exp(-x / scale).
#include "core/random/gamma.h"

#include "core/base/status.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/variate_filler.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileGamma(const FillContext& context) {
  v1::Gamma& params = *context.spec().mutable_gamma();
  if (!params.has_scale()) params.set_scale(1);
  TW_RETURN_IF_ERROR(
      CheckShapeParameter("alpha", params.has_alpha(), params.alpha()));
  TW_RETURN_IF_ERROR(CheckScale(params.scale()));
  if (params.alpha() == 1)
    return MakeExponential(context, "gamma", params.scale());
  context.compiled.cost = {.per_element = 60e-9, .per_run = 100e-9};
  return MakeVariateFiller<double>(
      context, "gamma",
      [alpha = params.alpha(), scale = params.scale()](
          const WordSource& words, const Block& block, double* out) {
        GammaValues(words, block, alpha, scale, out);
      });
}

}  // namespace tensorwell
