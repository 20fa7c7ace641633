#include "core/fill/nesting.h"

#include <algorithm>

#include "core/tensor/operand_field.h"

namespace tensorwell {

Nesting Nesting::Of(const v1::TensorSpec& spec) {
  Nesting nesting;
  const auto* params = StrategyParams(spec);
  if (params == nullptr) return nesting;
  nesting.generates_lengths = spec.ragged().lengths().has_spec();
  int64_t innermost = 0;
  for (const OperandField& field : OperandField::AllIn(*params)) {
    if (field.tensor(*params) != nullptr) ++innermost;
    if (const v1::TensorSpec* operand = field.spec(*params)) {
      const Nesting inner = Of(*operand);
      nesting.depth = std::max(nesting.depth, 1 + inner.depth);
      nesting.generates_lengths |= inner.generates_lengths;
      innermost += inner.innermost;
    }
  }
  nesting.innermost = std::max<int64_t>(innermost, 1);
  return nesting;
}

bool Nesting::compiles_slowly() const {
  constexpr int64_t kFewSpecs = 32;
  return generates_lengths || innermost * depth > kFewSpecs;
}

}  // namespace tensorwell
