// gumbel: loc + scale * -log(-log(u)).
#include "core/base/status.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/variate_filler.h"
#include "core/random/exponential.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileGumbel(const FillContext& context) {
  v1::Gumbel& params = *context.spec().mutable_gumbel();
  if (!params.has_loc()) params.set_loc(0);
  if (!params.has_scale()) params.set_scale(1);
  TW_RETURN_IF_ERROR(CheckFinite("loc", params.loc()));
  TW_RETURN_IF_ERROR(CheckScale(params.scale()));
  const auto draw = [](const WordSource& words, const Block& block, auto* out) {
    StandardGumbels(words, 0, block, out);
  };
  context.compiled.cost.per_element = 30e-9;
  return MakeVariateFillerInOwnPrecision(
      context, "gumbel", draw,
      Affine::FromMeanAndStd(params.loc(), params.scale()));
}

}  // namespace tensorwell
