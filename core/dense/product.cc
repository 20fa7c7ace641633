#include "core/dense/product.h"

#include "core/simd/target.h"

namespace tensorwell {

// The copies of eigen/product.cc that the build makes.
using Product = void(const MatrixView&, const MatrixView&, const MatrixView&);
extern "C" Product tensorwell_product_baseline, tensorwell_product_avx2,
    tensorwell_product_avx512;

void SubtractProduct(const MatrixView& a, const MatrixView& b,
                     const MatrixView& c) {
#if defined(__x86_64__)
  const SimdTarget target = ActiveSimdTarget();
  if (target == SimdTarget::kAvx512) return tensorwell_product_avx512(a, b, c);
  if (target == SimdTarget::kAvx2) return tensorwell_product_avx2(a, b, c);
#endif
  tensorwell_product_baseline(a, b, c);
}

}  // namespace tensorwell
