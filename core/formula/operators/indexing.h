#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_INDEXING_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_INDEXING_H_

#include "core/formula/graph.h"

namespace tensorwell::formula {

// `a` where `condition` holds and `b` elsewhere. All three broadcast.
Expr Where(const Expr& condition, const Expr& a, const Expr& b);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_INDEXING_H_
