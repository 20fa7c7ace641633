// log_normal: exp(mean + std * z), where z is the standard normal quantile at
// u.
#include "core/base/status.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/variate_filler.h"
#include "core/random/from_normals.h"
#include "core/random/normal.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileLogNormal(const FillContext& context) {
  v1::LogNormal& params = *context.spec().mutable_log_normal();
  if (!params.has_mean()) params.set_mean(0);
  if (!params.has_std()) params.set_std(1);
  TW_RETURN_IF_ERROR(CheckFinite("mean", params.mean()));
  TW_RETURN_IF_ERROR(CheckNonNegative("std", params.std()));
  const auto draw = [mean = params.mean(), std = params.std()]<typename Real>(
                        const WordSource& words, const Block& block,
                        Real* out) {
    BlockArray<Real> z;
    StandardNormals(words, 0, block.runs, z.data());
    LogNormals(z.first(block.size), mean, std, out);
  };
  context.compiled.cost.per_element = 30e-9;
  return MakeVariateFillerInOwnPrecision(context, "log_normal", draw);
}

}  // namespace tensorwell
