// Arithmetic on expressions. Operands broadcast, as in NumPy.
#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_ELEMENTWISE_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_ELEMENTWISE_H_

#include "absl/strings/string_view.h"
#include "core/formula/functions.h"
#include "core/formula/graph.h"

namespace tensorwell::formula {

// A row of AllFunctions.
Expr Apply(absl::string_view function, const Expr& x);
Expr Apply(absl::string_view function, const Expr& a, const Expr& b);

// `function` as it is, with no rounding beyond its own.
Expr Map(const Function& function, absl::Span<const Expr> args,
         const Traits& traits);

// A number as a kernel holds it, with the error of rounding it to a float.
Expr HeldNumber(Graph& graph, double value);

inline Expr operator-(const Expr& x) { return Apply("neg", x); }
inline Expr operator+(const Expr& a, const Expr& b) {
  return Apply("add", a, b);
}
inline Expr operator-(const Expr& a, const Expr& b) {
  return Apply("sub", a, b);
}
inline Expr operator*(const Expr& a, const Expr& b) {
  return Apply("mul", a, b);
}
inline Expr operator/(const Expr& a, const Expr& b) {
  return Apply("div", a, b);
}
inline Expr operator+(const Expr& a, double b) {
  return a + HeldNumber(*a.graph, b);
}
inline Expr operator*(const Expr& a, double b) {
  return a * HeldNumber(*a.graph, b);
}
inline Expr operator/(const Expr& a, double b) {
  return a / HeldNumber(*a.graph, b);
}

// `x`, which a kernel may have rounded to `format`, or with `times` of 2 have
// truncated. A null format does nothing.
Expr MayRound(const Expr& x, const Format* format, double times = 1);

// The result of an operation, which a kernel may round if it rounds everywhere.
inline Expr AfterOperation(const Expr& x) {
  return MayRound(x, x.graph->inner_format);
}

// `x`, whose values below `least_normal` a kernel may take for 0.
Expr MayFlush(const Expr& x, double least_normal);

// The nearest values of a float dtype: a rounding that a kernel must make.
Expr Rounded(const Expr& x, const DTypeInfo& type);

// Integers, bools and floats of 8 bits or fewer are really rounded: that is
// part of the formula. A wider float only changes the expression's dtype.
Expr Cast(const Expr& x, const DTypeInfo& type);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_ELEMENTWISE_H_
