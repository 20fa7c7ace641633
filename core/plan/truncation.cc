#include "core/plan/truncation.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "core/tensor/number.h"
#include "core/tensor/operand_field.h"

namespace tensorwell {
namespace {

// Truncation can leave parameters that their strategy refuses, such as a `std`
// of 0. This gives `spec` the values that they then stand for. `original` is
// `spec` before truncation; what was wrong with that stays wrong.
void MendTruncated(const v1::TensorSpec& original, v1::TensorSpec& spec) {
  // [-0.1, 0.1) becomes the one value 0, not an empty interval.
  if (spec.uniform().has_high() &&
      spec.uniform().low() == spec.uniform().high()) {
    spec.mutable_uniform()->set_inclusive(true);
  }
  if (original.uniform().step() > 0 && spec.uniform().step() == 0) {
    spec.mutable_uniform()->clear_step();
  }
  if (spec.has_truncated_normal()) {
    v1::TruncatedNormal& normal = *spec.mutable_truncated_normal();
    const double low = normal.has_low() ? normal.low() : -2;
    const double high = normal.has_high() ? normal.high() : 2;
    if (low == high) normal.set_inclusive(true);
    if (original.truncated_normal().std() > 0 && normal.std() == 0 &&
        low <= high) {
      const double highest = normal.inclusive() ? high : high - 1;
      const double value = std::max(low, std::min(normal.mean(), highest));
      spec.mutable_constant()->set_value(value);
    }
  }
  if (const v1::LogUniform& before = original.log_uniform();
      before.low() > 0 && before.low() <= before.high()) {
    v1::LogUniform& interval = *spec.mutable_log_uniform();
    if (interval.low() == 0 && interval.high() <= 1) {
      spec.mutable_constant()->set_value(0);
    } else {
      // 0 has no logarithm, so the interval starts at the next integer.
      interval.set_low(std::max(interval.low(), 1.0));
      if (interval.low() == interval.high()) interval.set_inclusive(true);
    }
  }
}

}  // namespace

v1::Initializer Truncated(const v1::Initializer& original) {
  v1::Initializer initializer = original;
  v1::TensorSpec& spec = *initializer.mutable_spec();
  // Adding 0 turns -0 into 0.
  const auto truncate = [](double value) { return std::trunc(value) + 0.0; };
  if (spec.has_specials()) {
    for (double& value : *spec.mutable_specials()->mutable_values()) {
      value = truncate(value);
    }
  }
  google::protobuf::Message* params = MutableStrategyParams(spec);
  // A log-normal's mean and std are those of the logarithm.
  if (params == nullptr || spec.has_log_normal()) return initializer;
  bool changed = false;
  for (const std::string name :
       {"value", "low", "high", "min", "max", "sum", "mean", "std", "step"}) {
    if (params->GetDescriptor()->FindFieldByName(name) == nullptr) continue;
    const std::optional<Number> number = GetNumber(*params, name);
    if (number && std::abs(number->real() - truncate(number->real())) > 0) {
      SetNumber(*params, name, Number::Plain(truncate(number->real())));
      changed = true;
    }
  }
  if (changed) MendTruncated(original.spec(), spec);
  return initializer;
}

}  // namespace tensorwell
