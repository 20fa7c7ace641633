#ifndef TENSORWELL_CORE_FILL_PRODUCT_FACTORS_H_
#define TENSORWELL_CORE_FILL_PRODUCT_FACTORS_H_

#include <algorithm>
#include <cstdint>
#include <functional>

#include "core/fill/product/factor.h"

namespace tensorwell::product {

// The two operands of a product.
struct Factors {
  bool cancelled() const { return is_cancelled && is_cancelled(); }

  // Visits the places on a line in runs of at most `most`, until cancelled.
  template <typename Visit>
  void ForEachPart(int64_t most, Visit visit) const {
    for (int64_t left = depth; left > 0 && !cancelled(); left -= most) {
      visit(Run{depth - left, std::min(most, left)});
    }
  }

  Factor a;
  Factor b;
  int64_t depth;  // K: the length of a line.
  std::function<bool()> is_cancelled;
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_FACTORS_H_
