// exponential: scale * -log(1 - u).
#include "core/random/exponential.h"

#include "core/base/status.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/variate_filler.h"

namespace tensorwell {

FillerPtr MakeExponential(const FillContext& context, absl::string_view family,
                          double scale) {
  const auto draw = [](const WordSource& words, const Block& block, auto* out) {
    StandardExponentials(words, 0, block, out);
  };
  context.compiled.cost.per_element = 20e-9;
  return MakeVariateFillerInOwnPrecision(context, family, draw,
                                         {.scale = scale});
}

absl::StatusOr<FillerPtr> CompileExponential(const FillContext& context) {
  v1::Exponential& params = *context.spec().mutable_exponential();
  if (!params.has_scale()) params.set_scale(1);
  TW_RETURN_IF_ERROR(CheckScale(params.scale()));
  return MakeExponential(context, "exponential", params.scale());
}

}  // namespace tensorwell
