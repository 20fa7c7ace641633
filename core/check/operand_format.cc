#include "core/check/operand_format.h"

#include <algorithm>

#include "core/tensor/wire.h"

namespace tensorwell::check {

OperandFormat OperandFormat::Of(const v1::Operand& operand) {
  if (operand.has_tensor()) return {&InfoOf(*DTypeOf(operand.tensor()))};
  const v1::TensorSpec& spec = operand.spec();
  const OperandFormat own = {&InfoOf(spec.dtype())};
  OperandFormat source = own;
  if (spec.has_convert()) source = Of(spec.convert().of());
  if (spec.has_rearrange()) source = Of(spec.rearrange().of());
  if (spec.has_dequantize()) {
    source = {Of(spec.dequantize().values()).type, /*is_scaled=*/true};
  }
  return source.type->bits < own.type->bits ? source : own;
}

Adder AdderFor(const DTypeInfo& a, const DTypeInfo& b) {
  const int bits = std::max(a.bits, b.bits);
  if (bits <= 8 && (a.is_float() || b.is_float())) return kFloat8Adder;
  return bits <= 16 ? kTensorCoreAdder : kFloat32Adder;
}

}  // namespace tensorwell::check
