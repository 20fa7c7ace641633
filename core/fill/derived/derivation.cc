#include "core/fill/derived/derivation.h"

#include <algorithm>
#include <cstring>

#include "core/base/details.h"
#include "core/base/status.h"
#include "core/fill/runs.h"

namespace tensorwell {
namespace {

// The most bytes in an element, and so the most that `record` stretches one.
constexpr int64_t kMostGrainGrowth = 16;

// Matrices that are made whole stay the unit of work for what is made of them.
void InheritGrain(const CompiledSpec& inner, CompiledSpec& outer) {
  if (inner.grain_size == 1 || inner.elements == 0) return;
  const auto share = static_cast<int64_t>(std::min<absl::int128>(
      outer.elements / GroupsOf(inner.grain_size, inner.elements),
      absl::int128{inner.grain_size} * kMostGrainGrowth));
  outer.grain_size = std::max({outer.grain_size, share, int64_t{2}});
  if (inner.cached_stretch >= inner.elements) return;
  outer.cached_stretch =
      std::clamp(static_cast<int64_t>(absl::int128{inner.cached_stretch} *
                                      outer.elements / inner.elements),
                 int64_t{1}, outer.cached_stretch);
}

}  // namespace

const Operand* FindOperand(const FillContext& context, absl::string_view name) {
  for (const Operand& operand : context.operands) {
    if (operand.name == name) return &operand;
  }
  return nullptr;
}

absl::StatusOr<const Operand*> RequiredOperand(const FillContext& context,
                                               absl::string_view name) {
  if (const Operand* operand = FindOperand(context, name)) return operand;
  return Invalid("`", name, "` is required: a spec or a tensor");
}

absl::Status CheckOperandsAreReal(const FillContext& context) {
  for (const Operand& operand : context.operands) {
    if (operand.tensor.type->is_real()) continue;
    return Invalid(operand.name, " must be real, not ",
                   operand.tensor.type->name);
  }
  return absl::OkStatus();
}

absl::Status SetDerivedShape(const FillContext& context, const Shape& shape) {
  CompiledSpec& compiled = context.compiled;
  TW_ASSIGN_OR_RETURN(compiled.elements, ElementCount(shape));
  if (!compiled.shape.empty() && compiled.shape != shape) {
    return Invalid("the result has shape ", FormatShape(shape), ", not ",
                   FormatShape(compiled.shape), "; leave the shape out");
  }
  compiled.shape = shape;
  context.spec().mutable_shape()->Assign(shape.begin(), shape.end());
  return absl::OkStatus();
}

absl::Status ChargeFor(const Operand& operand, ReadPattern pattern,
                       const FillContext& context) {
  const CompiledSpec& inner = operand.tensor;
  CompiledSpec& outer = context.compiled;
  // A spec's fan-in starts at 1, which that of its first operand replaces.
  const int64_t before = &operand == context.operands.data() ? 0 : outer.fan_in;
  outer.fan_in = before + pattern.fan_in * inner.fan_in;
  if (outer.fan_in > context.options.max_fan_in) {
    return PastLimit("--max-fan-in", "an element is made of ", outer.fan_in,
                     " others or more, past the limit of ",
                     context.options.max_fan_in, "; ");
  }
  const auto fan_in = static_cast<double>(pattern.fan_in);
  const auto run =
      static_cast<double>(std::clamp<int64_t>(pattern.run, 1, kBlockSize));
  outer.terms += fan_in * inner.terms;
  outer.cost.per_element += fan_in * pattern.fresh *
                            (inner.cost.per_element + inner.cost.per_run / run);
  outer.cost.per_run += fan_in * (inner.cost.per_run + inner.cost.per_element);
  InheritGrain(inner, outer);
  operand.ExpectJumpsWithin(pattern.stretch);
  return absl::OkStatus();
}

void DerivedFiller::FillBlock(const Block& block, std::byte* out) const {
  if (cancelled_ && cancelled_()) {
    std::memset(out, 0, static_cast<size_t>(block.size) * type_.size);
  } else {
    Derive(block, out);
  }
}

}  // namespace tensorwell
