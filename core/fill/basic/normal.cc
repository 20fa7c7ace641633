// normal: mean + std * z, where z is the standard normal quantile at u.
#include "core/random/normal.h"

#include "core/base/status.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/variate_filler.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> MakeNormal(v1::Normal& params,
                                     const FillContext& context) {
  if (!params.has_mean()) params.set_mean(0);
  if (!params.has_std()) params.set_std(1);
  TW_RETURN_IF_ERROR(CheckFinite("mean", params.mean()));
  TW_RETURN_IF_ERROR(CheckNonNegative("std", params.std()));
  const auto draw = [](const WordSource& words, const Block& block, auto* out) {
    StandardNormals(words, 0, block.runs, out);
  };
  return MakeVariateFillerInOwnPrecision(
      context, "normal", draw,
      Affine::FromMeanAndStd(params.mean(), params.std()));
}

absl::StatusOr<FillerPtr> CompileNormal(const FillContext& context) {
  return MakeNormal(*context.spec().mutable_normal(), context);
}

}  // namespace tensorwell
