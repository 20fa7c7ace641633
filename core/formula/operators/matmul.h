#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_MATMUL_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_MATMUL_H_

#include "core/formula/graph.h"

namespace tensorwell::formula {

// NumPy's matmul.
Expr MatMul(const Expr& a, const Expr& b);

// `x` as an operand of a matrix product may have it. MatMul does this itself,
// but it is quicker before a move that repeats elements.
Expr AsFactor(const Expr& x);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_MATMUL_H_
