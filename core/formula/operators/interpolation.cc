// Values between the elements along an axis, as in the resizing of an image.
#include <cmath>
#include <functional>

#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/indexing.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

// The floor of the true value, which is never in doubt. An interpolation is
// continuous, so it does not matter in which cell a kernel finds a position.
class Cell final : public Primitive {
 public:
  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    int64_t to = 0;
    ForEachElement<1>(box.extent, {values[0].strides}, [&](auto at) {
      out.exact[to++] = std::floor(values[0].exact[at[0]]);
    });
    if (rounded) std::fill_n(out.deviations, box.size(), Deviations{});
    return out;
  }
};

// A sum of the four nearest elements, each times the `weight` of its distance.
// Beyond the ends of the axis, those repeat.
Expr Interpolated(const Call& c, const std::function<Expr(Expr)>& weight) {
  const int axis = c.axis();
  if (c[1].rank() != 1) Refuse("the positions must have one axis");
  Shape line(c[0].rank(), 1);
  line[axis] = c[1].size();
  const Expr positions = Reshape(c[1], line);
  const Expr cell = c.graph.Add(std::make_unique<Cell>(), line, {positions},
                                Traits::Of(InfoOf(v1::INT64)));
  const Expr last = c.graph.Number(static_cast<double>(c[0].shape()[axis] - 1));
  const auto term = [&](double step) {
    const Expr tap = cell + step;
    const Expr index =
        Apply("minimum", Apply("maximum", tap, c.graph.Number(0)), last);
    return FindOperator("gather").build({c.graph, c.node, {c[0], index}}) *
           weight(Apply("abs", positions - tap));
  };
  Expr sum = term(-1);
  for (const double step : {0, 1, 2}) sum = sum + term(step);
  return sum;
}

Expr Linear(const Call& c) {
  return Interpolated(c, [&](const Expr& distance) {
    return Apply("maximum", -distance + 1, c.graph.Number(0));
  });
}

// Keys' cubic convolution, whose coefficient is `value`.
Expr Cubic(const Call& c) {
  const double a = c.node.value();
  return Interpolated(c, [&](const Expr& d) {
    const Expr near = (d * (a + 2) + -(a + 3)) * d * d + 1;
    const Expr far = ((d * a + -5 * a) * d + 8 * a) * d + -4 * a;
    return Where(Apply("less", d, c.graph.Number(1)), near, far);
  });
}

}  // namespace

std::vector<Operator> InterpolationOperators() {
  return {{"interpolate_linear", {2}, "axes", Linear},
          {"interpolate_cubic", {2}, "axes value", Cubic}};
}

}  // namespace tensorwell::formula
