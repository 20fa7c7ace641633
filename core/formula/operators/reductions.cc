#include "core/formula/operators/reductions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/sums.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

// One element from each line of its operand.
class Reduction : public Primitive {
 public:
  Reduction(int axis, int64_t length) : axis_(axis), length_(length) {}

  std::optional<Box> Needs(const Box& box, int) const final {
    return box.With(axis_, 0, length_);
  }
  double Work(const Box& box) const final {
    return WorkOn(box.size() * length_);
  }

 protected:
  const int axis_;
  const int64_t length_;
};

class LineSum final : public Reduction {
 public:
  // Each term stands for `terms_each` that a kernel may add one by one.
  LineSum(const Expr& x, int axis, double terms_each)
      : Reduction(axis, x.shape()[axis]),
        terms_each_(terms_each),
        rounds_(x.is_float()),
        summation_(Summation::In(*x.graph)) {
    rounded = rounds_;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& x = values[0];
    const int64_t step = x.strides[axis_];
    SumErrors errors(summation_, seed, out);
    const auto length = static_cast<double>(length_);
    std::vector<double> gathered(step == 1 ? 0 : length_);
    ForEachElement<2>(box.extent, {out.strides, x.strides}, [&](auto at) {
      workspace.Tick(length_);
      const double* const line = x.exact + at[1];
      for (int64_t k = 0; k < std::ssize(gathered); ++k) {
        gathered[k] = line[k * step];
      }
      const LineSurvey sum = SurveyLine(step == 1 ? line : gathered.data(),
                                        length_, summation_.adder.rounding);
      out.exact[at[0]] = sum.total;
      if (!rounded) return;
      out.deviations[at[0]] = x.deviations != nullptr
                                  ? SumOf(x.deviations + at[1], step, length_)
                                  : Deviations{};
      if (!rounds_) return;
      // Terms below half an ulp of the sum are lost whole, as a softmax's tail
      // is.
      errors.Add({.terms = length * terms_each_,
                  .repeated = sum.repeats / (length - 1),
                  .peak = sum.peak,
                  .squares = sum.squares / terms_each_},
                 0, std::abs(sum.absorbed));
    });
    errors.Finish();
    return out;
  }

  double ScratchBytes(const Box&) const override {
    return static_cast<double>(length_ * sizeof(double));
  }

 private:
  double terms_each_;
  bool rounds_;
  Summation summation_;
};

class LineMax final : public Reduction {
 public:
  LineMax(const Expr& x, int axis)
      : Reduction(axis, x.shape()[axis]),
        scale_(x.graph->precision().scale()) {}

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& x = values[0];
    const int64_t step = x.strides[axis_];
    std::vector<float> behind(rounded ? length_ : 0);
    ForEachElement<2>(box.extent, {out.strides, x.strides}, [&](auto at) {
      workspace.Tick(length_);
      const double* const line = x.exact + at[1];
      double largest = line[0];
      for (int64_t k = 1; k < length_; ++k) {
        largest = Larger(largest, line[k * step]);
      }
      out.exact[at[0]] = largest;
      if (!rounded) return;
      for (int64_t k = 0; k < length_; ++k) {
        behind[k] = Behind(line[k * step], largest, scale_);
      }
      out.deviations[at[0]] =
          LargestOf(x.deviations + at[1], step, behind.data(), length_);
    });
    return out;
  }

  double ScratchBytes(const Box&) const override {
    return static_cast<double>(length_ * sizeof(float));
  }

 private:
  double scale_;
};

// A running sum, product or maximum.
class Scan final : public Primitive {
 public:
  enum Kind { kSum, kProduct, kMax };

  Scan(const Expr& x, int axis, Kind kind)
      : kind_(kind),
        rounds_(x.is_float() && kind != kMax),
        scale_(x.graph->precision().scale()),
        summation_(Summation::In(*x.graph)) {
    rounded = rounds_;
    whole_axis = axis;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value line = workspace.New({{0}, {shape[whole_axis]}}, rounded);
    const auto line_of = [&](const Value& value, int64_t first) -> Value {
      return {line.box,
              {value.strides[whole_axis]},
              value.exact + first,
              value.deviations != nullptr ? value.deviations + first : nullptr,
              nullptr};
    };
    const Value& x = values[0];
    ForEachLine<2>(box, whole_axis, {out.strides, x.strides}, [&](auto at) {
      line.CopyFrom(line_of(x, at[1]));
      kind_ == kSum       ? Sums(line)
      : kind_ == kProduct ? Products(line)
                          : Maxima(line);
      line_of(out, at[0]).CopyFrom(line);
    });
    return out;
  }

  double Work(const Box& box) const override { return 5 * WorkOn(box.size()); }

  double ScratchBytes(const Box&) const override {
    return static_cast<double>(shape[whole_axis]) *
           (Value::BytesPerElement(rounded) + sizeof(double));
  }

 private:
  void Sums(const Value& line) const {
    const int64_t length = line.box.size();
    for (int64_t k = 1; rounded && k < length; ++k) {
      line.deviations[k] = SumOf(line.deviations + k - 1, 1, 2);
    }
    SumErrors errors(summation_, seed, line);
    RunningSum sum;
    for (int64_t k = 0; k < length; ++k) {
      sum.Add(line.exact[k]);
      line.exact[k] = sum.total;
      if (rounds_) errors.Add(sum.Profile());
    }
    errors.Finish();
  }

  // A product errs as the sum of its factors' logarithms would with partial
  // sums of 1, in proportion to its size.
  void Products(const Value& line) const {
    const int64_t length = line.box.size();
    const Deviations same = Deviations::All(1);
    std::vector<double> repeats(length);
    for (int64_t k = 1; k < length; ++k) {
      repeats[k] =
          repeats[k - 1] + (line.exact[k] == line.exact[k - 1] ? 1 : 0);
    }
    for (int64_t k = 1; k < length; ++k) {
      const double factor = line.exact[k];
      line.exact[k] *= line.exact[k - 1];
      if (!rounded) continue;
      const Deviations of_factor = std::exchange(line.deviations[k], {});
      if (!std::isfinite(line.exact[k])) continue;
      line.deviations[k].Add(line.exact[k - 1], of_factor, same);
      line.deviations[k].Add(factor, line.deviations[k - 1], same);
    }
    if (!rounds_) return;
    SumErrors errors(summation_, seed, line);
    for (int64_t k = 0; k < length; ++k) {
      const auto terms = static_cast<double>(k + 1);
      const double size = std::abs(line.exact[k]);
      errors.Add({terms, repeats[k] / terms, size, size * size});
    }
    errors.Finish();
  }

  void Maxima(const Value& line) const {
    for (int64_t k = 1; k < line.box.size(); ++k) {
      const double largest = Larger(line.exact[k - 1], line.exact[k]);
      const float behind[] = {Behind(line.exact[k - 1], largest, scale_),
                              Behind(line.exact[k], largest, scale_)};
      line.exact[k] = largest;
      if (rounded) {
        line.deviations[k] = LargestOf(line.deviations + k - 1, 1, behind, 2);
      }
    }
  }

  Kind kind_;
  bool rounds_;
  double scale_;
  Summation summation_;
};

Shape Reduced(Shape shape, const Axes& axes) {
  for (const int axis : axes) shape[axis] = 1;
  return shape;
}

// Innermost first, which is the order of a row-major walk.
Axes Descending(Axes axes) {
  std::ranges::sort(axes, std::greater());
  return axes;
}

Expr Running(const Expr& x, int axis, Scan::Kind kind) {
  auto scan = std::make_unique<Scan>(x, axis, kind);
  if (kind == Scan::kMax) {
    return x.graph->Add(std::move(scan), x.shape(), {x}, x.traits);
  }
  return AfterOperation(
      x.graph->Add(std::move(scan), x.shape(), {x}, TraitsOfTotal(x.traits)));
}

Expr Everywhere(const Expr& x, const Axes& axes, double value) {
  return Broadcast(x.graph->Number(value), Reduced(x.shape(), axes))
      .With(TraitsOfTotal(x.traits));
}

Expr Product(const Expr& x, const Axes& axes) {
  if (x.size() == 0) return Everywhere(x, axes, 1);
  Expr product = x;
  for (const int axis : axes) {
    product = Slice(Running(product, axis, Scan::kProduct), axis,
                    x.shape()[axis] - 1, 1);
  }
  return product;
}

}  // namespace

Expr Sum(const Expr& x, const Axes& axes) {
  if (x.size() == 0) return Everywhere(x, axes, 0);
  // Over several axes, no kernel adds more terms than this one after another.
  constexpr double kLongestChain = 0x1p14;
  double summed = 1;
  Expr sum = x;
  for (const int axis : Descending(axes)) {
    const auto length = static_cast<double>(x.shape()[axis]);
    if (length == 1) continue;
    const double each = std::clamp(kLongestChain / length, 1.0, summed);
    sum = x.graph->Add(std::make_unique<LineSum>(sum, axis, each),
                       Reduced(sum.shape(), {axis}), {sum},
                       TraitsOfTotal(x.traits));
    summed *= length;
  }
  return summed > 1 ? AfterOperation(sum) : sum;
}

Expr Mean(const Expr& x, const Axes& axes, double correction) {
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(x.shape()[axis]);
  return Sum(x, axes) / std::max(count - correction, 0.0);
}

Expr Max(const Expr& x, const Axes& axes) {
  Expr largest = x;
  for (const int axis : Descending(axes)) {
    if (x.shape()[axis] == 0) Refuse("axis ", axis, " has no elements");
    largest =
        x.graph->Add(std::make_unique<LineMax>(largest, axis),
                     Reduced(largest.shape(), {axis}), {largest}, x.traits);
  }
  return largest;
}

std::function<Expr(const Call&)> Reducing(
    std::function<Expr(const Call&, const Axes&)> reduce) {
  return [reduce = std::move(reduce)](const Call& c) {
    Axes axes = c.axes();
    for (int axis = 0; c.node.axes().empty() && axis < c[0].rank(); ++axis) {
      axes.push_back(axis);
    }
    const Expr reduced = reduce(c, axes);
    if (c.node.keep_dims()) return reduced;
    Shape shape = reduced.shape();
    for (const int axis : Descending(axes)) shape.erase(shape.begin() + axis);
    return Reshape(reduced, shape);
  };
}

std::vector<Operator> ReductionOperators() {
  const auto of = [](absl::string_view name,
                     Expr (*reduce)(const Expr&, const Axes&)) -> Operator {
    return {name,
            {1},
            "axes keep_dims",
            Reducing([reduce](const Call& c, const Axes& axes) {
              return reduce(c[0], axes);
            })};
  };
  const auto running = [](absl::string_view name, Scan::Kind kind) -> Operator {
    return {name, {1}, "axes", [kind](const Call& c) {
              return Running(c[0], c.axis(), kind);
            }};
  };
  return {
      of("sum", Sum),
      of("prod", Product),
      of("max", Max),
      of("min", [](const Expr& x, const Axes& axes) { return -Max(-x, axes); }),
      of("mean", [](const Expr& x, const Axes& axes) { return Mean(x, axes); }),
      {"var",
       {1},
       "axes keep_dims correction",
       Reducing([](const Call& c, const Axes& axes) {
         const Expr centred = c[0] - Mean(c[0], axes);
         return Mean(centred * centred, axes, c.node.correction());
       })},
      running("cumsum", Scan::kSum),
      running("cumprod", Scan::kProduct),
      running("cummax", Scan::kMax),
  };
}

}  // namespace tensorwell::formula
