// The strategy `product`: docs/products.md.
#ifndef TENSORWELL_CORE_FILL_PRODUCT_PRODUCT_H_
#define TENSORWELL_CORE_FILL_PRODUCT_PRODUCT_H_

#include "absl/status/statusor.h"
#include "core/fill/strategy.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileProduct(const FillContext& context);

absl::Status InferProductDType(absl::Span<const Operand> operands,
                               v1::TensorSpec& spec);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_PRODUCT_PRODUCT_H_
