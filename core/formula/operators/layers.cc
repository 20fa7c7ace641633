// Activations, softmax and norms, in terms of simpler operators.
#include <cmath>
#include <numbers>

#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/indexing.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/reductions.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

Expr Relu(const Expr& x) { return Apply("maximum", x, x.graph->Number(0)); }

Expr Gelu(const Expr& x) {
  return x * 0.5 * (Apply("erf", x * (1 / std::numbers::sqrt2)) + 1);
}

Expr GeluByTanh(const Expr& x) {
  const Expr inner =
      (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return x * 0.5 * (Apply("tanh", inner) + 1);
}

Expr Softplus(const Expr& x) {
  return Relu(x) + Apply("log1p", Apply("exp", -Apply("abs", x)));
}

Expr Softmax(const Expr& x, const Axes& axes) {
  const Expr top = Max(x, axes);
  const Expr weights = Apply("exp", x - top);
  const Expr shares = weights / Sum(weights, axes);
  // A kernel may compute exp(x - logsumexp(x)), and round the latter.
  const Function by_log_sum = Identity([](const Arguments& in, double* out) {
    for (size_t k = 0; k < in.count; ++k) out[k] = in.a[k] * std::abs(in.b[k]);
  });
  return Map(by_log_sum, {shares, top}, shares.traits);
}

Expr LogSoftmax(const Expr& x, const Axes& axes) {
  const Expr shifted = x - Max(x, axes);
  return shifted - Apply("log", Sum(Apply("exp", shifted), axes));
}

Expr LogSumExp(const Expr& x, const Axes& axes) {
  if (x.size() == 0) return Apply("log", Sum(x, axes));
  const Expr largest = Max(x, axes);
  const Expr top = Where(Apply("is_inf", largest), x.graph->Number(0), largest);
  return top + Apply("log", Sum(Apply("exp", x - top), axes));
}

// x / sqrt(mean(x^2) + epsilon), times the node's weight and plus its bias.
Expr Normalized(const Call& c, const Expr& x, const Axes& axes) {
  Expr y = x * Apply("rsqrt", Mean(x * x, axes) + c.node.epsilon());
  if (c.args.size() > 1) y = y * c[1];
  return c.args.size() > 2 ? y + c[2] : y;
}

Axes SomeAxes(const Call& c) {
  if (c.node.axes().empty()) Refuse("it needs axes, such as [-1] for the last");
  return c.axes();
}

}  // namespace

std::vector<Operator> LayerOperators() {
  const auto activation = [](absl::string_view name,
                             Expr (*function)(const Expr&)) -> Operator {
    return {
        name, {1}, "", [function](const Call& c) { return function(c[0]); }};
  };
  const auto over_axes =
      [](absl::string_view name,
         Expr (*function)(const Expr&, const Axes&)) -> Operator {
    return {name, {1}, "axes", [function](const Call& c) {
              const Axes axes = SomeAxes(c);
              return c[0].size() == 0 ? c[0] : function(c[0], axes);
            }};
  };
  return {
      activation("relu", Relu),
      activation("gelu", Gelu),
      activation("gelu_tanh", GeluByTanh),
      activation("silu", [](const Expr& x) { return x * Apply("sigmoid", x); }),
      activation("softplus", Softplus),
      over_axes("softmax", Softmax),
      over_axes("log_softmax", LogSoftmax),
      {"logsumexp",
       {1},
       "axes keep_dims",
       Reducing([](const Call& c, const Axes& axes) {
         return LogSumExp(c[0], axes);
       })},
      {"rms_norm",
       {1, 3},
       "axes epsilon",
       [](const Call& c) { return Normalized(c, c[0], SomeAxes(c)); }},
      {"layer_norm",
       {1, 3},
       "axes epsilon",
       [](const Call& c) {
         const Axes axes = SomeAxes(c);
         return Normalized(c, c[0] - Mean(c[0], axes), axes);
       }},
  };
}

}  // namespace tensorwell::formula
