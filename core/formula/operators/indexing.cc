// Moves whose places are data: masks and indices.
#include "core/formula/operators/indexing.h"

#include <algorithm>
#include <cmath>

#include "core/formula/operators/elementwise.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/operators/reductions.h"
#include "core/formula/operators/sums.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

// Whether a correct kernel may have another integer or bool there.
bool IsInDoubt(const Value& value, int64_t offset) {
  return value.deviations != nullptr &&
         std::ranges::any_of(value.deviations[offset].samples,
                             [](float deviation) { return deviation != 0; });
}

// The position on an axis of `length` that an element of `indices` names. A
// negative one counts from the end.
int64_t Position(const Value& indices, int64_t offset, int64_t length) {
  const double index = indices.exact[offset];
  const auto end = static_cast<double>(length);
  if (index >= -end && index < end) {
    return static_cast<int64_t>(index < 0 ? index + end : index);
  }
  if (IsInDoubt(indices, offset)) return 0;
  Refuse("index ", index, " is outside an axis of ", length, " elements");
}

class Choice final : public Primitive {
 public:
  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& condition = values[0];
    const Deviations signs = Deviations::Signs(seed);
    int64_t to = 0;
    ForEachElement<3>(
        box.extent, {condition.strides, values[1].strides, values[2].strides},
        [&](auto at) {
          const int chosen = condition.exact[at[0]] != 0 ? 1 : 2;
          const int other = 3 - chosen;
          out.exact[to] = values[chosen].exact[at[chosen]];
          if (rounded) {
            out.deviations[to] = values[chosen].DeviationsAt(at[chosen]);
          }
          if (IsInDoubt(condition, at[0])) {
            const double rival = values[other].exact[at[other]];
            out.deviations[to].Add(
                rival == out.exact[to] ? 0 : rival - out.exact[to],
                condition.deviations[at[0]], signs);
            out.deviations[to].Add(1, values[other].DeviationsAt(at[other]),
                                   signs);
          }
          ++to;
        });
    return out;
  }
};

// The first operand, in doubt wherever the second is. A front end uses it for
// the places that a mask has picked, whose number it had to fix.
class Dependence final : public Primitive {
 public:
  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    // So slight that an index is known to stay where it is.
    const Deviations doubt = Deviations::All(0x1p-10F);
    const Value out = workspace.New(box, rounded);
    out.CopyFrom(values[0]);
    ForEachElement<2>(box.extent, {out.strides, values[1].strides},
                      [&](auto at) {
                        if (IsInDoubt(values[1], at[1]))
                          out.deviations[at[0]] = doubt;
                      });
    return out;
  }
};

// NumPy's take_along_axis, with operands that agree on the other axes.
class Gather final : public Primitive {
 public:
  Gather(int axis, int64_t length) : axis_(axis), length_(length) {}

  std::optional<Box> Needs(const Box& box, int operand) const override {
    return operand == 0 ? box.With(axis_, 0, length_) : box;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& x = values[0];
    const Value& indices = values[1];
    PerAxis lines = x.strides;
    lines[axis_] = 0;
    int64_t to = 0;
    ForEachElement<2>(box.extent, {lines, indices.strides}, [&](auto at) {
      const int64_t from =
          at[0] + Position(indices, at[1], length_) * x.strides[axis_];
      out.exact[to] = x.exact[from];
      if (rounded) {
        out.deviations[to] = IsInDoubt(indices, at[1]) ? Deviations::Unknown()
                                                       : x.DeviationsAt(from);
      }
      ++to;
    });
    return out;
  }

 private:
  int axis_;
  int64_t length_;
};

// The first operand, with the elements of the third put where the second says.
class Scatter final : public Primitive {
 public:
  enum Kind { kReplace, kAdd, kMax };

  Scatter(const Expr& base, int axis, int64_t count, Kind kind)
      : count_(count),
        kind_(kind),
        rounds_(kind == kAdd && base.is_float()),
        scale_(base.graph->precision().scale()),
        summation_(Summation::In(*base.graph)) {
    rounded = rounds_;
    whole_axis = axis;
    // Kernels add into the tensor itself, so each step is rounded to its dtype.
    if (const Format* format =
            base.graph->precision().StoredFormat(*base.traits.type);
        format != nullptr) {
      summation_.adder.rounding =
          std::max(summation_.adder.rounding, format->rounding());
    }
  }

  std::optional<Box> Needs(const Box& box, int operand) const override {
    return operand == 0 ? box : box.With(whole_axis, 0, count_);
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    out.CopyFrom(values[0]);
    const Value& indices = values[1];
    const Value& updates = values[2];
    std::vector<RunningSum> sums(rounds_ ? box.size() : 0);
    const auto add = [&](int64_t to, double term) {
      if (term != 0) sums[to].Add(term);  // A zero is added without error.
    };
    for (int64_t k = 0; k < std::ssize(sums); ++k) add(k, out.exact[k]);
    const int64_t step = out.strides[whole_axis];
    // Reaches of indices in doubt, as changes in how many cover a position.
    std::vector<int64_t> doubts(shape[whole_axis] + 1);
    ForEachLine<3>(
        box, whole_axis, {out.strides, indices.strides, updates.strides},
        [&](auto at) {
          for (int64_t k = 0; k < count_; ++k) {
            workspace.Tick();
            const int64_t index = at[1] + k * indices.strides[whole_axis];
            const int64_t from = at[2] + k * updates.strides[whole_axis];
            const int64_t position =
                Position(indices, index, shape[whole_axis]);
            const int64_t to = at[0] + position * step;
            Combine(updates, from, out, to);
            if (rounds_) add(to, updates.exact[from]);
            if (IsInDoubt(indices, index)) {
              NoteDoubt(indices.deviations[index], position, doubts);
            }
          }
          if (indices.deviations == nullptr) return;
          for (int64_t k = 0, covering = 0; k < shape[whole_axis]; ++k) {
            covering += std::exchange(doubts[k], 0);
            if (covering > 0) {
              out.deviations[at[0] + k * step] = Deviations::Unknown();
            }
          }
        });
    SumErrors errors(summation_, seed, out);
    for (const RunningSum& sum : sums) {
      errors.Add(sum.terms > 1 ? sum.Profile() : check::SumProfile{});
    }
    errors.Finish();
    return out;
  }

  double Work(const Box& box) const override {
    return 3 * WorkOn(box.size() + box.With(whole_axis, 0, count_).size());
  }

  double ScratchBytes(const Box& box) const override {
    return static_cast<double>(box.size() * (rounds_ ? sizeof(RunningSum) : 0) +
                               shape[whole_axis] * sizeof(int64_t));
  }

 private:
  void Combine(const Value& updates, int64_t from, const Value& out,
               int64_t to) const {
    const double old = out.exact[to];
    const double update = updates.exact[from];
    const double result = out.exact[to] = kind_ == kAdd   ? old + update
                                          : kind_ == kMax ? Larger(old, update)
                                                          : update;
    if (!rounded) return;
    const Deviations both[] = {out.deviations[to], updates.DeviationsAt(from)};
    const float lags[] = {Behind(old, result, scale_),
                          Behind(update, result, scale_)};
    out.deviations[to] = kind_ == kAdd   ? SumOf(both, 1, 2)
                         : kind_ == kMax ? LargestOf(both, 1, lags, 2)
                                         : both[1];
  }

  void NoteDoubt(const Deviations& of_index, int64_t position,
                 std::vector<int64_t>& doubts) const {
    double spread = 0;
    StandardDeviations(&of_index, 0, 1, &spread);
    const int64_t length = shape[whole_axis];
    const double most = check::kDeviations * scale_ * spread;
    const int64_t reach =
        most < static_cast<double>(length) ? std::llround(most) : length;
    ++doubts[std::max<int64_t>(position - reach, 0)];
    --doubts[std::min(position + reach + 1, length)];
  }

  int64_t count_;
  Kind kind_;
  bool rounds_;
  double scale_;
  Summation summation_;
};

void CheckIndices(const Expr& x, const Expr& indices, int axis) {
  if (!indices.traits.type->is_integer()) {
    Refuse("indices must be integers, not ", indices.traits.type->name);
  }
  if (indices.rank() != x.rank()) {
    Refuse("indices of shape ", FormatShape(indices.shape()), " need the ",
           x.rank(), " axes of shape ", FormatShape(x.shape()));
  }
  if (x.shape()[axis] == 0 && indices.size() > 0) {
    Refuse("axis ", axis, " has no elements to index");
  }
}

Shape WithExtent(Shape shape, int axis, int64_t extent) {
  shape[axis] = extent;
  return shape;
}

// On the other axes the two broadcast.
Expr GatherAlong(const Expr& x, const Expr& indices, int axis) {
  CheckIndices(x, indices, axis);
  const int64_t length = x.shape()[axis];
  const Shape shape =
      CommonShape(WithExtent(x.shape(), axis, 1), indices.shape());
  return x.graph->Add(std::make_unique<Gather>(axis, length), shape,
                      {Broadcast(x, WithExtent(shape, axis, length)),
                       Broadcast(indices, shape)},
                      x.traits);
}

// NumPy's take: the axes of `indices` take the place of the axis.
Expr Take(const Call& c) {
  const int axis = c.axis();
  const Shape line = WithExtent(Shape(c[0].rank(), 1), axis, c[1].size());
  Shape shape = c[0].shape();
  shape.insert(shape.erase(shape.begin() + axis), c[1].shape().begin(),
               c[1].shape().end());
  return Reshape(GatherAlong(c[0], Reshape(c[1], line), axis), shape);
}

// Indices and updates broadcast to the base's other axes.
Expr ScatterAlong(const Call& c, Scatter::Kind kind) {
  const int axis = c.axis();
  CheckIndices(c[0], c[1], axis);
  const int64_t count = c[1].shape()[axis];
  const Shape shape = WithExtent(c[0].shape(), axis, count);
  const std::vector operands = {c[0], Broadcast(c[1], shape),
                                Broadcast(c[2], shape)};
  if (count == 0) return c[0];
  Traits traits = Traits::Either(c[0].traits, c[2].traits);
  if (kind == Scatter::kAdd) traits = TraitsOfTotal(traits);
  const Expr scattered = c.graph.Add(
      std::make_unique<Scatter>(c[0].With(traits), axis, count, kind),
      c[0].shape(), operands, traits);
  return kind == Scatter::kAdd ? AfterOperation(scattered) : scattered;
}

}  // namespace

Expr Where(const Expr& condition, const Expr& a, const Expr& b) {
  const Shape shape =
      CommonShape(condition.shape(), CommonShape(a.shape(), b.shape()));
  return a.graph->Add(std::make_unique<Choice>(), shape,
                      {Broadcast(Cast(condition, InfoOf(v1::BOOL)), shape),
                       Broadcast(a, shape), Broadcast(b, shape)},
                      Traits::Either(a.traits, b.traits));
}

std::vector<Operator> IndexingOperators() {
  const auto scatter = [](absl::string_view name,
                          Scatter::Kind kind) -> Operator {
    return {name,
            {3},
            "axes",
            [kind](const Call& c) { return ScatterAlong(c, kind); },
            kind == Scatter::kReplace};
  };
  return {
      {"where",
       {3},
       "",
       [](const Call& c) { return Where(c[0], c[1], c[2]); },
       true},
      {"gather",
       {2},
       "axes",
       [](const Call& c) { return GatherAlong(c[0], c[1], c.axis()); },
       true},
      {"take", {2}, "axes", Take, true},
      {"depending_on",
       {2},
       "",
       [](const Call& c) {
         return c.graph.Add(std::make_unique<Dependence>(), c[0].shape(),
                            {c[0], Broadcast(c[1], c[0].shape())}, c[0].traits);
       }},
      scatter("scatter", Scatter::kReplace),
      scatter("scatter_add", Scatter::kAdd),
      scatter("scatter_max", Scatter::kMax),
  };
}

}  // namespace tensorwell::formula
