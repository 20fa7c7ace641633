#include "client/cpp/ops.h"

#include <utility>

namespace tensorwell::ops {
namespace {

v1::FormulaNode Along(const Axes& axes, bool keep_dims = false) {
  v1::FormulaNode fields;
  fields.mutable_axes()->Add(axes.list.begin(), axes.list.end());
  fields.set_keep_dims(keep_dims);
  return fields;
}

v1::FormulaNode Normalizing(const Axes& axes, double epsilon) {
  v1::FormulaNode fields = Along(axes);
  fields.set_epsilon(epsilon);
  return fields;
}

v1::FormulaNode Sorting(int64_t axis, const SortOptions& options) {
  v1::FormulaNode fields = Along(axis);
  if (options.count) fields.set_count(*options.count);
  fields.set_descending(options.descending);
  fields.set_stable(options.stable);
  return fields;
}

v1::FormulaNode WithShape(ShapeView shape) {
  v1::FormulaNode fields;
  fields.mutable_shape()->Add(shape.begin(), shape.end());
  return fields;
}

v1::FormulaNode Sliding(ShapeView window, const WindowOptions& options) {
  const auto& [strides, pads, dilations, groups] = options;
  v1::FormulaNode fields = WithShape(window);
  fields.mutable_strides()->Add(strides.begin(), strides.end());
  fields.mutable_pads()->Add(pads.begin(), pads.end());
  fields.mutable_dilations()->Add(dilations.begin(), dilations.end());
  fields.set_groups(groups);
  return fields;
}

}  // namespace

Expr Cast(Arg x, DType dtype) {
  v1::FormulaNode fields;
  fields.set_dtype(dtype);
  return Apply("cast", {x}, std::move(fields));
}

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
  v1::FormulaNode fields = Along(axes, keep_dims);
  fields.set_correction(correction);
  return Apply("var", {x}, std::move(fields));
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
  return Apply("layer_norm", {x}, Normalizing(axes, epsilon));
}

Expr RmsNorm(Arg x, const Axes& axes, double epsilon) {
  return Apply("rms_norm", {x}, Normalizing(axes, epsilon));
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
  v1::FormulaNode fields = Along(axis);
  fields.add_starts(start);
  fields.add_stops(stop);
  fields.add_strides(step);
  return Apply("slice", {x}, std::move(fields));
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
