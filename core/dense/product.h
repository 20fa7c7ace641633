#ifndef TENSORWELL_CORE_DENSE_PRODUCT_H_
#define TENSORWELL_CORE_DENSE_PRODUCT_H_

#include "core/dense/matrix_view.h"

namespace tensorwell {

// c -= a * b on the active SIMD target. `c` overlaps neither factor.
void SubtractProduct(const MatrixView& a, const MatrixView& b,
                     const MatrixView& c);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_DENSE_PRODUCT_H_
