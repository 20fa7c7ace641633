// Sums, extremes, softmax and losses.
#include "absl/strings/ascii.h"
#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"
#include "client/models/onnx/inference.h"

namespace tensorwell::onnx_graph::translate {
namespace {

Term Reversed(const Term& x, int64_t axis) {
  return Op(
      "slice", {x},
      {.axes = {axis}, .starts = {-1}, .stops = {INT64_MIN}, .strides = {-1}});
}

// Of no elements, it is the far end of the dtype.
Term Extreme(Translator& t, const std::string& op, const Fields& fields) {
  const Term x = t.In(0);
  if (CountOf(x.shape) > 0) return Op(op, {x}, fields);
  const DTypeInfo& type = InfoOf(x.dtype);
  const bool is_max = op == "max";
  const double end = type.is_float()
                         ? (is_max ? -kInfinity : kInfinity)
                         : static_cast<double>(is_max ? type.min_integer()
                                                      : type.max_integer());
  return Broadcast(t.Number(end, x.dtype), t.Inferred());
}

}  // namespace

void Reduce(Translator& t) {
  const std::string op = absl::AsciiStrToLower(t.node.type.substr(6));
  Fields over = {.axes = t.List(1, "axes"),
                 .keep_dims = t.Int("keepdims", 1) != 0};
  Term x = t.In(0);
  // To reduce over no axis is to reduce over a new one.
  if (t.Int("noop_with_empty_axes", 0) != 0 && over.axes.empty()) {
    if (op == "max" || op == "min") return t.Give(x);
    Shape shape = t.ShapeOf(0);
    shape.push_back(1);
    x = Reshaped(x, shape);
    over = {.axes = {-1}};
  }
  const auto sum = [&](const Term& terms) { return Op("sum", {terms}, over); };
  if (op == "l1") return t.Give(sum(Op("abs", {x})));
  if (op == "l2") return t.Give(Op("sqrt", {sum(x * x)}));
  if (op == "sumsquare") return t.Give(sum(x * x));
  if (op == "logsum") return t.Give(Op("log", {sum(x)}));
  if (op == "max" || op == "min") return t.Give(Extreme(t, op, over));
  t.Give(Op(op, {x}, over));
}

void GlobalPool(Translator& t) {
  t.Give(Op(t.node.type == "GlobalMaxPool" ? "max" : "mean", {t.In(0)},
            {.axes = AxesFrom(2, t.Rank()), .keep_dims = true}));
}

// Also CumProd.
void CumSum(Translator& t) {
  const int64_t axis = t.Axis(t.List(1).at(0), t.Rank());
  const bool reverse = t.Int("reverse", 0) != 0;
  const bool adds = t.node.type == "CumSum";
  Term x = reverse ? Reversed(t.In(0), axis) : t.In(0);
  if (t.Int("exclusive", 0) != 0) {
    Shape pads(2 * t.Rank());
    pads[axis] = 1;
    x = Sliced(Op("pad", {x}, {.pads = pads, .value = adds ? 0.0 : 1.0}), axis,
               0, -1);
  }
  x = Op(adds ? "cumsum" : "cumprod", {x}, {.axes = {axis}});
  t.Give(reverse ? Reversed(x, axis) : x);
}

void ArgExtreme(Translator& t) {
  const int64_t axis = t.Axis(0);
  const bool last = t.Int("select_last_index", 0) != 0;
  const bool keep = t.Int("keepdims", 1) != 0;
  Shape shape = t.ShapeOf(0);
  const int64_t length = std::exchange(shape[axis], 1);
  if (!keep) shape.erase(shape.begin() + axis);
  const Term index = Op(
      absl::AsciiStrToLower(t.node.type),
      {last ? Reversed(t.In(0), axis) : t.In(0)},
      {.dtype = v1::INT64, .axes = {axis}, .keep_dims = keep, .stable = true});
  t.Give((last ? length - 1 - index : index).Shaped(shape));
}

void TopK(Translator& t) {
  t.Require("sorted", 1);
  Fields order = {.axes = {t.Axis(-1)},
                  .count = t.List(1, "k").at(0),
                  .descending = t.Int("largest", 1) != 0,
                  .stable = true};
  Shape shape = t.ShapeOf(0);
  shape[order.axes[0]] = *order.count;
  t.Give(Op("sort", {t.In(0)}, order).Shaped(shape));
  order.dtype = v1::INT64;
  t.Give(Op("argsort", {t.In(0)}, order).Shaped(shape));
}

// Also LogSoftmax. Before opset 13, these and Hardmax took all axes from `axis`
// on.
void Softmax(Translator& t) {
  t.Give(Op(t.node.type == "Softmax" ? "softmax" : "log_softmax", {t.In(0)},
            {.axes = t.opset < 13 ? AxesFrom(t.Axis(1), t.Rank())
                                  : Shape{t.Axis(-1)}}));
}

void Hardmax(Translator& t) {
  const int64_t axis = t.Axis(t.opset < 13 ? 1 : -1);
  Shape shape = t.ShapeOf(0);
  for (; t.opset < 13 && std::ssize(shape) > axis + 1; shape.pop_back())
    shape[shape.size() - 2] *= shape.back();
  const Term index = Op(
      "argmax", {Reshaped(t.In(0), shape)},
      {.dtype = v1::INT64, .axes = {axis}, .keep_dims = true, .stable = true});
  const Term places = AlongAxis(t.Iota(shape[axis]), axis, std::ssize(shape));
  t.Give(Reshaped(CastTo(Equal(index, places), t.In(0).dtype), t.ShapeOf(0)));
}

// NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.
void Loss(Translator& t) {
  const bool takes_scores = t.node.type == "SoftmaxCrossEntropyLoss";
  const Term logs =
      takes_scores ? Op("log_softmax", {t.In(0)}, {.axes = {1}}) : t.In(0);
  Shape column = t.ShapeOf(0);
  column.at(1) = 1;
  const Term labels = Reshaped(t.In(1), column);
  const Term ignored = t.HasAttribute("ignore_index")
                           ? Equal(labels, t.Int("ignore_index", 0))
                           : Broadcast(t.Number(0, v1::BOOL), column);
  const Term classes = Where(ignored, 0, labels);
  const Term weights =
      Where(ignored, 0,
            t.Has(2) ? Taken(t.In(2), 0, classes) : t.Number(1, logs.dtype));
  const Term picked = Op("gather", {logs, classes}, {.axes = {1}});
  const Term losses = Where(ignored, 0, Op("neg", {picked}) * weights);
  const std::string reduction = t.Choice("reduction", "mean sum none");
  const Term total = Op("sum", {losses}).Shaped({});
  t.Give(reduction == "none"  ? Reshaped(losses, t.ShapeOf(1))
         : reduction == "sum" ? total
                              : (total / Op("sum", {weights})).Shaped({}));
  if (takes_scores) t.Give(logs.Shaped(t.ShapeOf(0)));
}

}  // namespace tensorwell::onnx_graph::translate
