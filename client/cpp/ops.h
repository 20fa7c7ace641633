// The operators of formulas, under NumPy's names and with its broadcasting.
// docs/formulas.md lists them, and `Apply` reaches those without a name here.
//
//   using namespace tensorwell::ops;
//   const Expr y = Softmax(MatMul(x, w) + b, -1);
#ifndef TENSORWELL_CLIENT_CPP_OPS_H_
#define TENSORWELL_CLIENT_CPP_OPS_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "client/cpp/expression.h"

namespace tensorwell::ops {

using Arg = const Expr&;

// Element by element, also `*`.
inline Expr operator-(Arg x) { return Apply("neg", {x}); }
inline Expr operator!(Arg x) { return Apply("not", {x}); }
inline Expr operator+(Arg a, Arg b) { return Apply("add", {a, b}); }
inline Expr operator-(Arg a, Arg b) { return Apply("sub", {a, b}); }
inline Expr operator*(Arg a, Arg b) { return Apply("mul", {a, b}); }
inline Expr operator/(Arg a, Arg b) { return Apply("div", {a, b}); }
inline Expr operator<(Arg a, Arg b) { return Apply("less", {a, b}); }
inline Expr operator<=(Arg a, Arg b) { return Apply("less_equal", {a, b}); }
inline Expr operator>(Arg a, Arg b) { return Apply("greater", {a, b}); }
inline Expr operator>=(Arg a, Arg b) { return Apply("greater_equal", {a, b}); }
inline Expr operator&&(Arg a, Arg b) { return Apply("and", {a, b}); }
inline Expr operator||(Arg a, Arg b) { return Apply("or", {a, b}); }
inline Expr operator&(Arg a, Arg b) { return Apply("bitwise_and", {a, b}); }
inline Expr operator|(Arg a, Arg b) { return Apply("bitwise_or", {a, b}); }
inline Expr operator^(Arg a, Arg b) { return Apply("bitwise_xor", {a, b}); }

inline Expr Abs(Arg x) { return Apply("abs", {x}); }
inline Expr Sign(Arg x) { return Apply("sign", {x}); }
inline Expr Floor(Arg x) { return Apply("floor", {x}); }
inline Expr Ceil(Arg x) { return Apply("ceil", {x}); }
inline Expr Trunc(Arg x) { return Apply("trunc", {x}); }
inline Expr Round(Arg x) { return Apply("round", {x}); }
inline Expr Sqrt(Arg x) { return Apply("sqrt", {x}); }
inline Expr Rsqrt(Arg x) { return Apply("rsqrt", {x}); }
inline Expr Exp(Arg x) { return Apply("exp", {x}); }
inline Expr Expm1(Arg x) { return Apply("expm1", {x}); }
inline Expr Log(Arg x) { return Apply("log", {x}); }
inline Expr Log1p(Arg x) { return Apply("log1p", {x}); }
inline Expr Sin(Arg x) { return Apply("sin", {x}); }
inline Expr Cos(Arg x) { return Apply("cos", {x}); }
inline Expr Tan(Arg x) { return Apply("tan", {x}); }
inline Expr Asin(Arg x) { return Apply("asin", {x}); }
inline Expr Acos(Arg x) { return Apply("acos", {x}); }
inline Expr Atan(Arg x) { return Apply("atan", {x}); }
inline Expr Sinh(Arg x) { return Apply("sinh", {x}); }
inline Expr Cosh(Arg x) { return Apply("cosh", {x}); }
inline Expr Tanh(Arg x) { return Apply("tanh", {x}); }
inline Expr Asinh(Arg x) { return Apply("asinh", {x}); }
inline Expr Acosh(Arg x) { return Apply("acosh", {x}); }
inline Expr Atanh(Arg x) { return Apply("atanh", {x}); }
inline Expr Erf(Arg x) { return Apply("erf", {x}); }
inline Expr Erfc(Arg x) { return Apply("erfc", {x}); }
inline Expr Sigmoid(Arg x) { return Apply("sigmoid", {x}); }
inline Expr Relu(Arg x) { return Apply("relu", {x}); }
inline Expr Gelu(Arg x) { return Apply("gelu", {x}); }
inline Expr GeluTanh(Arg x) { return Apply("gelu_tanh", {x}); }
inline Expr Silu(Arg x) { return Apply("silu", {x}); }
inline Expr Softplus(Arg x) { return Apply("softplus", {x}); }
inline Expr IsNan(Arg x) { return Apply("is_nan", {x}); }
inline Expr IsInf(Arg x) { return Apply("is_inf", {x}); }

inline Expr Pow(Arg a, Arg b) { return Apply("pow", {a, b}); }
inline Expr Atan2(Arg a, Arg b) { return Apply("atan2", {a, b}); }
inline Expr Maximum(Arg a, Arg b) { return Apply("maximum", {a, b}); }
inline Expr Minimum(Arg a, Arg b) { return Apply("minimum", {a, b}); }
inline Expr Copysign(Arg a, Arg b) { return Apply("copysign", {a, b}); }
inline Expr FloorDivide(Arg a, Arg b) { return Apply("floor_divide", {a, b}); }
inline Expr Mod(Arg a, Arg b) { return Apply("mod", {a, b}); }
inline Expr Fmod(Arg a, Arg b) { return Apply("fmod", {a, b}); }
inline Expr Equal(Arg a, Arg b) { return Apply("equal", {a, b}); }
inline Expr NotEqual(Arg a, Arg b) { return Apply("not_equal", {a, b}); }

inline Expr Where(Arg condition, Arg a, Arg b) {
  return Apply("where", {condition, a, b});
}
inline Expr MatMul(Arg a, Arg b) { return Apply("matmul", {a, b}); }

// Also says in which dtype the kernel holds a value, as `.float()` does in
// PyTorch.
Expr Cast(Arg x, DType dtype);

// One axis or several. Negative ones count from the end.
struct Axes {
  // NOLINTNEXTLINE(google-explicit-constructor): -1 is short for {-1}.
  Axes(int64_t axis) : list{axis} {}
  Axes(std::initializer_list<int64_t> axes) : list(axes) {}

  Shape list;
};

// Reductions. With no axes they take all.
Expr Sum(Arg x, const Axes& axes = {}, bool keep_dims = false);
Expr Prod(Arg x, const Axes& axes = {}, bool keep_dims = false);
Expr Mean(Arg x, const Axes& axes = {}, bool keep_dims = false);
Expr Max(Arg x, const Axes& axes = {}, bool keep_dims = false);
Expr Min(Arg x, const Axes& axes = {}, bool keep_dims = false);
Expr LogSumExp(Arg x, const Axes& axes = {}, bool keep_dims = false);
Expr Var(Arg x, const Axes& axes = {}, bool keep_dims = false,
         double correction = 0);
Expr ArgMax(Arg x, int64_t axis, bool keep_dims = false);
Expr ArgMin(Arg x, int64_t axis, bool keep_dims = false);

Expr CumSum(Arg x, int64_t axis);
Expr CumProd(Arg x, int64_t axis);
Expr Softmax(Arg x, const Axes& axes);
Expr LogSoftmax(Arg x, const Axes& axes);

// Multiply the result by a weight, and add a bias, as the kernel does.
Expr LayerNorm(Arg x, const Axes& axes, double epsilon);
Expr RmsNorm(Arg x, const Axes& axes, double epsilon);

// The first `count` elements of the sorted axis, or all: a top-k.
struct SortOptions {
  std::optional<int64_t> count = {};
  bool descending = false;
  bool stable = false;
};
Expr Sort(Arg x, int64_t axis, const SortOptions& options = {});
Expr ArgSort(Arg x, int64_t axis, const SortOptions& options = {});

// Over x [N, C, ...]. `pads` has those before each axis, and then those after.
struct WindowOptions {
  Shape strides = {};
  Shape pads = {};
  Shape dilations = {};
  int64_t groups = 0;  // Of a convolution. Default 1.
};
Expr Conv(Arg x, Arg weights, const WindowOptions& options = {});
Expr MaxPool(Arg x, ShapeView window, const WindowOptions& options = {});
Expr AveragePool(Arg x, ShapeView window, const WindowOptions& options = {});

// One extent may be -1, for whatever is left.
Expr Reshape(Arg x, ShapeView shape);
Expr BroadcastTo(Arg x, ShapeView shape);
Expr Transpose(Arg x, const Axes& axes = {1, 0});
// x[..., start:stop:step, ...]
Expr Slice(Arg x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1);
Expr Concatenate(std::vector<Expr> parts, int64_t axis);
Expr Take(Arg x, Arg indices, int64_t axis);
Expr TakeAlongAxis(Arg x, Arg indices, int64_t axis);

}  // namespace tensorwell::ops

#endif  // TENSORWELL_CLIENT_CPP_OPS_H_
