// The strategy `product`: docs/spec/derived.md.
#ifndef TENSORWELL_CORE_FILL_PRODUCT_PRODUCT_H_
#define TENSORWELL_CORE_FILL_PRODUCT_PRODUCT_H_

#include "absl/status/statusor.h"
#include "core/fill/strategy.h"

namespace tensorwell {
namespace product {

class Multiplier;

// What computes the unrounded sums of a product. Null for any other spec, and
// for a product with specials of its own.
const Multiplier* MultiplierOf(const CompiledSpec& spec);

}  // namespace product

absl::StatusOr<FillerPtr> CompileProduct(const FillContext& context);

absl::Status InferProductDType(absl::Span<const Operand> operands,
                               v1::TensorSpec& spec);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_PRODUCT_PRODUCT_H_
