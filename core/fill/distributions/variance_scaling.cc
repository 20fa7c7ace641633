// variance_scaling: shorthand for a normal or a uniform with variance
// gain^2/fan.
#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/bounds.h"
#include "core/fill/distributions/strategies.h"

namespace tensorwell {
namespace {

double FanOf(const Shape& shape, v1::VarianceScaling::Fan fan) {
  const int64_t receptive_field = Strides(shape)[1];
  const auto in = static_cast<double>(shape[1] * receptive_field);
  const auto out = static_cast<double>(shape[0] * receptive_field);
  const double chosen = fan == v1::VarianceScaling::IN    ? in
                        : fan == v1::VarianceScaling::OUT ? out
                                                          : (in + out) / 2;
  return std::max(chosen, 1.0);  // Below 1 only for an empty tensor.
}

}  // namespace

absl::StatusOr<FillerPtr> CompileVarianceScaling(const FillContext& context) {
  v1::VarianceScaling& params = *context.spec().mutable_variance_scaling();
  CompiledSpec& compiled = context.compiled;
  if (!params.has_gain()) params.set_gain(1);
  if (params.fan() == v1::VarianceScaling::FAN_UNSPECIFIED) {
    params.set_fan(v1::VarianceScaling::IN);
  }
  TW_RETURN_IF_ERROR(CheckNonNegative("gain", params.gain()));
  if (compiled.shape.size() < 2) {
    return Invalid("shape ", FormatShape(compiled.shape),
                   " has no fans; it needs at least 2 axes, as in [out, in]");
  }
  // The parts of a complex element share its variance.
  const double fan = FanOf(compiled.shape, params.fan()) *
                     InfoOf(context.spec().dtype()).parts();
  const double size =
      params.gain() * std::sqrt((params.uniform() ? 3 : 1) / fan);
  if (params.uniform() && size > 0) {
    compiled.notes.push_back(absl::StrCat("the same as uniform from ",
                                          FormatDouble(-size), " to ",
                                          FormatDouble(size)));
    v1::Uniform uniform;
    uniform.set_low(-size);
    uniform.set_high(size);
    return MakeUniform(uniform, context);
  }
  compiled.notes.push_back(
      absl::StrCat("the same as normal with std ", FormatDouble(size)));
  v1::Normal normal;
  normal.set_std(size);
  return MakeNormal(normal, context);
}

}  // namespace tensorwell
