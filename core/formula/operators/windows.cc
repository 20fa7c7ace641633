// Convolution and pooling, on tensors [batch, channels, spatial axes...].
#include <cmath>
#include <numeric>

#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/matmul.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/reductions.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

constexpr int kFirstSpatialAxis = 2;

Shape Joined(std::initializer_list<ShapeView> parts) {
  Shape joined;
  for (const ShapeView part : parts) {
    joined.insert(joined.end(), part.begin(), part.end());
  }
  return joined;
}

ShapeView SpatialPart(const Shape& shape) {
  return ShapeView(shape).subspan(kFirstSpatialAxis);
}

// How a window moves over the spatial axes.
struct Sliding {
  static Sliding Of(const Call& c, ShapeView window) {
    if (c[0].rank() <= kFirstSpatialAxis) {
      Refuse("shape ", FormatShape(c[0].shape()),
             " is not [batch, channels, spatial axes...]");
    }
    // So that no product of two of these, or of one and an extent, overflows.
    constexpr int64_t kMost = int64_t{1} << 20;
    const size_t rank = SpatialPart(c[0].shape()).size();
    const Shape pads = CheckedList("pads", c.node.pads(), 2 * rank, 0, kMost);
    const auto middle = pads.begin() + static_cast<int64_t>(rank);
    Sliding sliding = {
        .window = CheckedList("the window", window, rank, {}, kMost),
        .strides = CheckedList("strides", c.node.strides(), rank, 1, kMost),
        .dilations =
            CheckedList("dilations", c.node.dilations(), rank, 1, kMost),
        .before = {pads.begin(), middle},
        .after = {middle, pads.end()}};
    for (const int64_t number :
         Joined({sliding.window, sliding.strides, sliding.dilations})) {
      if (number < 1) Refuse("windows, strides and dilations must be positive");
    }
    return sliding;
  }

  int64_t Span(size_t axis) const {
    return dilations[axis] * (window[axis] - 1) + 1;
  }

  Expr Padded(const Expr& x, double value) const {
    return Pad(x, Joined({{0, 0}, before, {0, 0}, after}), value);
  }

  // [batch, channels, the window's axes..., its positions' axes...].
  Expr Windows(const Expr& padded) const {
    const Shape dense = Strides(padded.shape());
    Shape positions;
    Shape within;
    Shape between;
    for (size_t axis = 0; axis < window.size(); ++axis) {
      const int64_t room = SpatialPart(padded.shape())[axis] - Span(axis);
      if (room < 0) {
        Refuse("a window of ", FormatShape(window), " does not fit shape ",
               FormatShape(padded.shape()), ", padding included");
      }
      positions.push_back(room / strides[axis] + 1);
      within.push_back(SpatialPart(dense)[axis] * dilations[axis]);
      between.push_back(SpatialPart(dense)[axis] * strides[axis]);
    }
    return View(
        padded,
        Joined({{padded.shape()[0], padded.shape()[1]}, window, positions}),
        Joined({{dense[0], dense[1]}, within, between}));
  }

  Shape window;
  Shape strides;
  Shape dilations;
  Shape before;
  Shape after;
};

int64_t GroupCount(const Call& c) {
  const int64_t groups = c.node.groups() == 0 ? 1 : c.node.groups();
  if (c[0].rank() <= kFirstSpatialAxis || c[1].rank() != c[0].rank() ||
      groups < 1 || c[0].shape()[1] % groups != 0 ||
      c[1].shape()[0] % groups != 0) {
    Refuse("an input of shape ", FormatShape(c[0].shape()),
           " and weights of shape ", FormatShape(c[1].shape()),
           " make no convolution of ", groups, " groups");
  }
  return groups;
}

// `weights` is [groups, outputs of a group, inputs of a group, window...].
Expr Convolve(const Call& c, const Expr& x, const Expr& weights,
              const Sliding& sliding) {
  const int64_t batch = x.shape()[0];
  const int64_t groups = weights.shape()[0];
  const int64_t outputs = weights.shape()[1];
  if (weights.shape()[2] * groups != x.shape()[1]) {
    Refuse("weights of shape ", FormatShape(c[1].shape()), " do not fit ",
           x.shape()[1], " channels in ", groups, " groups");
  }
  const Expr windows = sliding.Windows(sliding.Padded(AsFactor(x), 0));
  const ShapeView positions =
      ShapeView(windows.shape()).last(sliding.window.size());
  const int64_t depth = weights.shape()[2] * Box::Whole(sliding.window).size();
  const Expr y = Reshape(
      MatMul(Reshape(weights, {groups, outputs, depth}),
             Reshape(windows,
                     {batch, groups, depth, Box::Whole(positions).size()})),
      Joined({{batch, groups * outputs}, positions}));
  if (c.args.size() < 3) return y;
  return y + Reshape(c[2],
                     Joined({{groups * outputs}, Shape(positions.size(), 1)}));
}

Expr InGroups(const Expr& weights, int64_t groups) {
  return Reshape(weights, Joined({{groups, weights.shape()[0] / groups},
                                  ShapeView(weights.shape()).subspan(1)}));
}

Expr Convolution(const Call& c) {
  const int64_t groups = GroupCount(c);
  return Convolve(c, c[0], InGroups(c[1], groups),
                  Sliding::Of(c, SpatialPart(c[1].shape())));
}

// With `stride` - 1 zeros between the elements along an axis.
Expr Dilated(const Expr& x, int axis, int64_t stride) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, 1);
  Shape pads(2 * shape.size());
  pads[shape.size() + axis + 1] = stride - 1;
  Shape merged = x.shape();
  merged[axis] *= stride;
  return Slice(Reshape(Pad(Reshape(x, shape), pads, 0), merged), axis, 0,
               merged[axis] - (stride - 1));
}

// A convolution of the dilated input with the flipped weights. Its `pads` are
// taken off the result.
Expr TransposedConvolution(const Call& c) {
  const int64_t groups = GroupCount(c);
  Sliding sliding = Sliding::Of(c, SpatialPart(c[1].shape()));
  Expr x = c[0];
  Expr weights = c[1];
  for (size_t k = 0; k < sliding.window.size(); ++k) {
    const int axis = kFirstSpatialAxis + static_cast<int>(k);
    x = Dilated(x, axis, std::exchange(sliding.strides[k], 1));
    weights =
        Slice(weights, axis, sliding.window[k] - 1, sliding.window[k], -1);
    sliding.before[k] = sliding.Span(k) - 1 - sliding.before[k];
    sliding.after[k] = sliding.Span(k) - 1 - sliding.after[k];
  }
  Axes order(weights.rank() + 1);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[1], order[2]);
  return Convolve(c, x, Transpose(InGroups(weights, groups), order), sliding);
}

class Pooling {
 public:
  explicit Pooling(const Call& c)
      : sliding_(Sliding::Of(c, c.node.shape())), overhang_(sliding_) {
    // In `ceil_mode` there is one window more, if it starts before the padding.
    for (size_t k = 0; k < sliding_.window.size(); ++k) {
      const int64_t end = SpatialPart(c[0].shape())[k] + sliding_.before[k];
      const int64_t room = end + sliding_.after[k] - sliding_.Span(k);
      const int64_t stride = sliding_.strides[k];
      const int64_t more = (stride - room % stride) % stride;
      overhang_.before[k] = 0;
      overhang_.after[k] = c.node.ceil_mode() && room + more < end ? more : 0;
    }
  }

  // `pad` lies in the padding, and `beyond` where a window reaches past that.
  Expr Reduce(Expr (*reduce)(const Expr&, const Axes&), const Expr& x,
              double pad, double beyond) const {
    const size_t rank = sliding_.window.size();
    Axes axes(rank);
    std::iota(axes.begin(), axes.end(), kFirstSpatialAxis);
    const Expr pooled = reduce(
        sliding_.Windows(overhang_.Padded(sliding_.Padded(x, pad), beyond)),
        axes);
    return Reshape(pooled, Joined({{x.shape()[0], x.shape()[1]},
                                   ShapeView(pooled.shape()).last(rank)}));
  }

 private:
  Sliding sliding_;
  Sliding overhang_;
};

Expr MaxPool(const Call& c) {
  return Pooling(c).Reduce(Max, c[0], -HUGE_VAL, -HUGE_VAL);
}

Expr AveragePool(const Call& c) {
  const Pooling pooling(c);
  const Expr ones =
      Broadcast(c.graph.Number(1), Joined({{1, 1}, SpatialPart(c[0].shape())}));
  return pooling.Reduce(Sum, c[0], 0, 0) /
         pooling.Reduce(Sum, ones, c.node.count_pads() ? 1 : 0, 0);
}

}  // namespace

std::vector<Operator> WindowOperators() {
  return {
      {"conv", {2, 3}, "strides pads dilations groups", Convolution},
      {"conv_transpose",
       {2, 3},
       "strides pads dilations groups",
       TransposedConvolution},
      {"max_pool", {1}, "shape strides pads dilations ceil_mode", MaxPool},
      {"average_pool",
       {1},
       "shape strides pads dilations ceil_mode count_pads",
       AveragePool},
  };
}

}  // namespace tensorwell::formula
