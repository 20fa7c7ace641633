#ifndef TENSORWELL_CORE_DET_PRODUCT_H_
#define TENSORWELL_CORE_DET_PRODUCT_H_

#include "core/det/matrix_view.h"

namespace tensorwell::det {

// c -= a * b on the active SIMD target. `c` overlaps neither factor.
void SubtractProduct(const MatrixView& a, const MatrixView& b,
                     const MatrixView& c);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_PRODUCT_H_
