#include "client/cpp/ops.h"

#include <utility>

namespace tensorwell::ops {
namespace {

Fields Along(const Axes& axes, bool keep_dims = false) {
  return {.axes = axes.list, .keep_dims = keep_dims};
}

Fields Sorting(int64_t axis, const SortOptions& options) {
  return {.axes = {axis},
          .count = options.count,
          .descending = options.descending,
          .stable = options.stable};
}

Fields WithShape(ShapeView shape) {
  return {.shape = Shape(shape.begin(), shape.end())};
}

Fields Sliding(ShapeView window, const WindowOptions& options) {
  return {.shape = Shape(window.begin(), window.end()),
          .strides = options.strides,
          .pads = options.pads,
          .dilations = options.dilations,
          .groups = options.groups};
}

}  // namespace

Expr Cast(Arg x, DType dtype) { return Apply("cast", {x}, {.dtype = dtype}); }

Expr Sum(Arg x, const Axes& axes, bool keep_dims) {
  return Apply("sum", {x}, Along(axes, keep_dims));
}

Expr Prod(Arg x, const Axes& axes, bool keep_dims) {
  return Apply("prod", {x}, Along(axes, keep_dims));
}

Expr Mean(Arg x, const Axes& axes, bool keep_dims) {
  return Apply("mean", {x}, Along(axes, keep_dims));
}

Expr Max(Arg x, const Axes& axes, bool keep_dims) {
  return Apply("max", {x}, Along(axes, keep_dims));
}

Expr Min(Arg x, const Axes& axes, bool keep_dims) {
  return Apply("min", {x}, Along(axes, keep_dims));
}

Expr LogSumExp(Arg x, const Axes& axes, bool keep_dims) {
  return Apply("logsumexp", {x}, Along(axes, keep_dims));
}

Expr Var(Arg x, const Axes& axes, bool keep_dims, double correction) {
  return Apply(
      "var", {x},
      {.axes = axes.list, .keep_dims = keep_dims, .correction = correction});
}

Expr ArgMax(Arg x, int64_t axis, bool keep_dims) {
  return Apply("argmax", {x}, Along(axis, keep_dims));
}

Expr ArgMin(Arg x, int64_t axis, bool keep_dims) {
  return Apply("argmin", {x}, Along(axis, keep_dims));
}

Expr CumSum(Arg x, int64_t axis) { return Apply("cumsum", {x}, Along(axis)); }

Expr CumProd(Arg x, int64_t axis) { return Apply("cumprod", {x}, Along(axis)); }

Expr Softmax(Arg x, const Axes& axes) {
  return Apply("softmax", {x}, Along(axes));
}

Expr LogSoftmax(Arg x, const Axes& axes) {
  return Apply("log_softmax", {x}, Along(axes));
}

Expr LayerNorm(Arg x, const Axes& axes, double epsilon) {
  return Apply("layer_norm", {x}, {.axes = axes.list, .epsilon = epsilon});
}

Expr RmsNorm(Arg x, const Axes& axes, double epsilon) {
  return Apply("rms_norm", {x}, {.axes = axes.list, .epsilon = epsilon});
}

Expr Sort(Arg x, int64_t axis, const SortOptions& options) {
  return Apply("sort", {x}, Sorting(axis, options));
}

Expr ArgSort(Arg x, int64_t axis, const SortOptions& options) {
  return Apply("argsort", {x}, Sorting(axis, options));
}

Expr Conv(Arg x, Arg weights, const WindowOptions& options) {
  return Apply("conv", {x, weights}, Sliding({}, options));
}

Expr MaxPool(Arg x, ShapeView window, const WindowOptions& options) {
  return Apply("max_pool", {x}, Sliding(window, options));
}

Expr AveragePool(Arg x, ShapeView window, const WindowOptions& options) {
  return Apply("average_pool", {x}, Sliding(window, options));
}

Expr Reshape(Arg x, ShapeView shape) {
  return Apply("reshape", {x}, WithShape(shape));
}

Expr BroadcastTo(Arg x, ShapeView shape) {
  return Apply("broadcast", {x}, WithShape(shape));
}

Expr Transpose(Arg x, const Axes& axes) {
  return Apply("transpose", {x}, Along(axes));
}

Expr Slice(Arg x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  return Apply(
      "slice", {x},
      {.axes = {axis}, .starts = {start}, .stops = {stop}, .strides = {step}});
}

Expr Concatenate(std::vector<Expr> parts, int64_t axis) {
  return Apply("concat", std::move(parts), Along(axis));
}

Expr Take(Arg x, Arg indices, int64_t axis) {
  return Apply("take", {x, indices}, Along(axis));
}

Expr TakeAlongAxis(Arg x, Arg indices, int64_t axis) {
  return Apply("gather", {x, indices}, Along(axis));
}

}  // namespace tensorwell::ops
