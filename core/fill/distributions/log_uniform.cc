// log_uniform: low * (high / low)^u.
#include <cmath>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/block_filler.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/store.h"
#include "core/random/fraction.h"
#include "core/random/math.h"

namespace tensorwell {
namespace {

double LogRatio(double high, double low) {
  const double excess = (high - low) / low;
  return std::isfinite(excess) ? portable::Log1p(excess)
                               : portable::Log(high) - portable::Log(low);
}

// Works outward from the geometric mean by a factor that is applied twice,
// since the whole factor could overflow.
class LogUniformFiller final : public BlockFiller {
 public:
  LogUniformFiller(const FillContext& context, double low, double high,
                   Rounder rounder)
      : BlockFiller(context.type().size),
        words_(context.Open("log_uniform")),
        middle_(std::sqrt(low) * std::sqrt(high)),
        quarter_span_(LogRatio(high, low) / 4),
        rounder_(rounder) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<double> scratch;
    const absl::Span<double> values = scratch.first(block.size);
    CentredFractions(*words_, 0, block, values.data());
    for (double& value : values) value *= quarter_span_;
    portable::ExpEach(values);
    for (double& value : values) value = middle_ * value * value;
    rounder_.Store(values, out);
  }

  std::unique_ptr<const WordSource> words_;
  double middle_;
  double quarter_span_;
  Rounder rounder_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompileLogUniform(const FillContext& context) {
  v1::LogUniform& params = *context.spec().mutable_log_uniform();
  if (!params.has_low() || !params.has_high()) {
    return Invalid("low and high are required, such as 1e-6 and 1e6");
  }
  if (!(params.low() > 0)) {
    return Invalid("low (", FormatDouble(params.low()), ") must be above 0");
  }
  TW_ASSIGN_OR_RETURN(const Interval interval,
                      ClampInterval({{"low", Number::Plain(params.low())},
                                     {"high", Number::Plain(params.high())},
                                     params.inclusive()},
                                    params, context));
  TW_ASSIGN_OR_RETURN(const Rounder rounder,
                      Rounder::Within(interval, context.type()));
  return std::make_shared<LogUniformFiller>(context, params.low(),
                                            params.high(), rounder);
}

}  // namespace tensorwell
