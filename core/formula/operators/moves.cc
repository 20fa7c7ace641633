#include "core/formula/operators/moves.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/numeric/int128.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

int64_t FloorDivide(int64_t a, int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

// Where a strided view's elements lie in its operand. Its offset and strides
// are written as digits, one for each axis of the operand. A step along the
// view then moves along those axes, and where it passes the end of one it wraps
// around and carries into the next, as in a reshape that merges axes.
class Addressing {
 public:
  Addressing(Shape of, ShapeView strides, int64_t offset) : of_(std::move(of)) {
    origin_ = Digits(offset);
    for (const int64_t stride : strides) steps_.push_back(Digits(stride));
  }

  struct Reach {
    Box box;             // Holds every element.
    bool wraps = false;  // If so, `box` spans the axes that wrap.
  };

  Reach Of(const Box& part) const {
    Reach reach = {Box::Whole(of_)};
    int64_t low = 0;  // At the top of the loop, these two are the carry.
    int64_t high = 0;
    for (int axis = reach.box.rank(); axis-- > 0;) {
      low += origin_[axis];
      high += origin_[axis];
      for (int k = 0; k < part.rank(); ++k) {
        const int64_t first = steps_[k][axis] * part.start[k];
        const int64_t last = steps_[k][axis] * (part.end(k) - 1);
        low += std::min(first, last);
        high += std::max(first, last);
      }
      const int64_t extent = of_[axis];
      if (axis == 0) {
        low = std::max<int64_t>(low, 0);
        high = std::min(high, extent - 1);
      }
      const int64_t carry = FloorDivide(low, extent);
      if (carry == FloorDivide(high, extent)) {
        reach.box.start[axis] = low - carry * extent;
        reach.box.extent[axis] = high - low + 1;
      } else {
        reach.wraps = true;
      }
      low = carry;
      high = FloorDivide(high, extent);
    }
    return reach;
  }

  // The view's strides in memory that holds the operand with `strides`. They
  // are right if nothing wraps, or if that memory is dense.
  PerAxis StridesIn(ShapeView strides) const {
    PerAxis found;
    for (const PerAxis& step : steps_) {
      found.push_back(std::inner_product(step.begin(), step.end(),
                                         strides.begin(), int64_t{0}));
    }
    return found;
  }

  // The operand's coordinates of the element with a row-major index. Those of a
  // negative one are all negative.
  PerAxis Digits(int64_t index) const {
    PerAxis digits(of_.size());
    for (size_t axis = of_.size(); axis-- > 0; index /= of_[axis]) {
      digits[axis] = axis == 0 ? index : index % of_[axis];
    }
    return digits;
  }

 private:
  Shape of_;
  PerAxis origin_;
  std::vector<PerAxis> steps_;
};

class StridedView final : public Primitive {
 public:
  StridedView(const Shape& of, Shape strides, int64_t offset)
      : strides(std::move(strides)),
        offset(offset),
        addressing_(of, this->strides, offset) {
    is_view = true;
  }

  std::optional<Box> Needs(const Box& box, int) const override {
    return addressing_.Of(box).box;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace&) const override {
    const int64_t first = std::inner_product(box.start.begin(), box.start.end(),
                                             strides.begin(), offset);
    Value view =
        values[0].Part({addressing_.Digits(first), values[0].box.extent});
    view.strides = addressing_.StridesIn(values[0].strides);
    view.box = box;
    return view;
  }

  double Work(const Box&) const override { return 0; }

  const Shape strides;
  const int64_t offset;

 private:
  Addressing addressing_;
};

// Its operands, each in a box of its own. A later one hides an earlier one, and
// together they leave no gap.
class Collage final : public Primitive {
 public:
  explicit Collage(std::vector<Box> places) : places_(std::move(places)) {}

  std::optional<Box> Needs(const Box& box, int operand) const override {
    const Box& place = places_[operand];
    const bool is_last = operand + 1 == std::ssize(places_);
    if (!is_last && places_.back().Contains(box)) return std::nullopt;
    std::optional<Box> part = box.Intersection(place);
    for (int axis = 0; part && axis < box.rank(); ++axis) {
      part->start[axis] -= place.start[axis];
    }
    return part;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    for (size_t k = 0; k < values.size(); ++k) {
      if (values[k].exact == nullptr) continue;
      workspace.Poll();
      out.Part(*box.Intersection(places_[k])).CopyFrom(values[k]);
    }
    return out;
  }

  double Work(const Box& box) const override {
    constexpr double kWorkOfPiece = 50;
    double work = 0;
    for (int k = 0; k < std::ssize(places_); ++k) {
      const std::optional<Box> part = Needs(box, k);
      work += kWorkOfPiece + (part ? WorkOn(part->size()) : 0);
    }
    return work;
  }

  double ScratchBytes(const Box&) const override {
    return static_cast<double>(places_.size() * sizeof(Value));
  }

 private:
  std::vector<Box> places_;
};

struct Piece {
  Box place() const { return {start, Box::Whole(value.shape()).extent}; }

  Expr value;
  PerAxis start;
};

// Every tile looks at every piece of a collage. So where there are many, those
// that lie end to end are joined first, in groups.
Expr NewCollage(Graph& graph, const Box& frame, absl::Span<const Piece> pieces,
                const Traits& traits) {
  constexpr size_t kMostPieces = 512;
  std::vector<Expr> operands;
  std::vector<Box> places;
  for (size_t first = 0, end = 1; first < pieces.size(); first = end++) {
    Box run = pieces[first].place();
    for (; pieces.size() > kMostPieces &&
           end < std::min(pieces.size(), first + kMostPieces);
         ++end) {
      const Box next = pieces[end].place();
      Box both = run;
      both.Include(next);
      if (run.Intersection(next) || both.size() != run.size() + next.size())
        break;
      run = both;
    }
    operands.push_back(end == first + 1
                           ? pieces[first].value
                           : NewCollage(graph, run,
                                        pieces.subspan(first, end - first),
                                        traits));
    for (int axis = 0; axis < run.rank(); ++axis)
      run.start[axis] -= frame.start[axis];
    places.push_back(run);
  }
  return graph.Add(std::make_unique<Collage>(std::move(places)),
                   Shape(frame.extent.begin(), frame.extent.end()), operands,
                   traits);
}

Expr Assemble(const Shape& shape, std::vector<Piece> pieces) {
  Graph& graph = *pieces[0].value.graph;
  Traits traits = pieces[0].value.traits;
  for (const Piece& piece : pieces) {
    if (piece.value.rank() != std::ssize(shape) ||
        !Box::Whole(shape).Contains(piece.place())) {
      Refuse("a piece of shape ", FormatShape(piece.value.shape()), " at ",
             FormatShape(piece.start), " does not fit shape ",
             FormatShape(shape));
    }
    if (pieces.size() > 1) traits = Traits::Either(traits, piece.value.traits);
  }
  std::erase_if(pieces,
                [](const Piece& piece) { return piece.value.size() == 0; });
  return NewCollage(graph, Box::Whole(shape), pieces, traits);
}

bool IsRowMajor(ShapeView shape, ShapeView strides) {
  const Shape dense = Strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

void CheckViewInside(const Expr& x, ShapeView shape, ShapeView strides,
                     int64_t offset) {
  absl::int128 low = offset;
  absl::int128 high = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? low : high) +=
        absl::int128{strides[axis]} * (shape[axis] - 1);
  }
  if (low < 0 || high >= x.size()) {
    Refuse("shape ", FormatShape(shape), " with strides ", FormatShape(strides),
           " at offset ", offset, " does not lie inside ", x.size(),
           " elements");
  }
}

Expr Concat(const Call& c) {
  const int axis = c.axis();
  Shape shape = c[0].shape();
  shape[axis] = 0;
  std::vector<Piece> pieces;
  for (const Expr& arg : c.args) {
    Shape others = arg.shape();
    if (arg.rank() == c[0].rank()) others[axis] = shape[axis];
    if (others != shape) {
      Refuse("shapes ", FormatShape(c[0].shape()), " and ",
             FormatShape(arg.shape()), " may differ only on axis ", axis);
    }
    pieces.push_back({arg, PerAxis(shape.size(), 0)});
    pieces.back().start[axis] = shape[axis];
    shape[axis] += arg.shape()[axis];
    CheckShape(shape);
  }
  return Assemble(shape, std::move(pieces));
}

Expr Overwrite(const Call& c) {
  const size_t rank = c[0].shape().size();
  const Shape starts =
      CheckedList("starts", c.node.starts(), rank * (c.args.size() - 1));
  std::vector<Piece> pieces = {{c[0], PerAxis(rank, 0)}};
  for (size_t k = 1; k < c.args.size(); ++k) {
    const ShapeView start = ShapeView(starts).subspan((k - 1) * rank, rank);
    pieces.push_back({c[k], PerAxis(start.begin(), start.end())});
  }
  return Assemble(c[0].shape(), std::move(pieces));
}

// With Python's rules for positions that are negative or out of range.
Expr SliceAxes(const Call& c) {
  const std::vector<int> axes = c.axes();
  const size_t count = axes.size();
  const Shape starts =
      CheckedList("starts", c.node.starts(), count, {}, INT64_MAX);
  const Shape stops =
      CheckedList("stops", c.node.stops(), count, {}, INT64_MAX);
  const Shape steps = CheckedList("strides", c.node.strides(), count, 1);
  Expr x = c[0];
  for (size_t k = 0; k < count; ++k) {
    const int64_t extent = x.shape()[axes[k]];
    if (steps[k] == 0) Refuse("strides must not be 0");
    const int64_t back = steps[k] < 0 ? 1 : 0;
    const auto clipped = [&](int64_t position) {
      return std::clamp(position < 0 ? position + extent : position, -back,
                        extent - back);
    };
    const int64_t start = clipped(starts[k]);
    const int64_t length = -FloorDivide(
        back ? clipped(stops[k]) - start : start - clipped(stops[k]),
        std::abs(steps[k]));
    x = Slice(x, axes[k], start, std::max<int64_t>(length, 0), steps[k]);
  }
  return x;
}

Shape ShapeOf(const Call& c) {
  return {c.node.shape().begin(), c.node.shape().end()};
}

// One extent may be -1, for whatever is left.
Expr ReshapeWithRest(const Call& c) {
  Shape shape = ShapeOf(c);
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = c[0].size() / std::max<int64_t>(OrRefuse(ElementCount(shape)), 1);
  }
  return Reshape(c[0], shape);
}

}  // namespace

Expr View(const Expr& x, Shape shape, Shape strides, int64_t offset) {
  CheckShape(shape);
  Graph& graph = *x.graph;
  const Box whole = Box::Whole(shape);
  if (whole.size() == 0) return graph.Add(nullptr, shape, {}, x.traits);
  CheckViewInside(x, shape, strides, offset);
  if (shape == x.shape() && IsRowMajor(shape, strides)) return x;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }

  // A view of a view becomes one view, or else a view of a copy.
  Expr base = x;
  if (x.primitive().is_view) {
    const auto& inner = static_cast<const StridedView&>(x.primitive());
    const Addressing addressing(x.shape(), strides, offset);
    base.place = inner.operands[0];
    if (IsRowMajor(inner.shape, inner.strides)) {
      offset += inner.offset;
    } else if (!addressing.Of(whole).wraps) {
      const PerAxis first = addressing.Digits(offset);
      offset = std::inner_product(first.begin(), first.end(),
                                  inner.strides.begin(), inner.offset);
      const PerAxis composed = addressing.StridesIn(inner.strides);
      strides.assign(composed.begin(), composed.end());
    } else {
      base = Assemble(x.shape(), {{x, PerAxis(x.rank(), 0)}});
    }
  }
  return graph.Add(
      std::make_unique<StridedView>(base.shape(), std::move(strides), offset),
      std::move(shape), {base}, x.traits);
}

Expr Reshape(const Expr& x, const Shape& shape) {
  if (OrRefuse(ElementCount(shape)) != x.size()) {
    Refuse("shape ", FormatShape(x.shape()), " cannot become ",
           FormatShape(shape));
  }
  return View(x, shape, Strides(shape));
}

Expr Broadcast(const Expr& x, const Shape& shape) {
  CheckShape(shape);
  return View(x, shape, OrRefuse(BroadcastStrides(x.shape(), shape)));
}

Expr Transpose(const Expr& x, absl::Span<const int> axes) {
  if (std::ssize(axes) != x.rank()) {
    Refuse("axes must name each of the ", x.rank(), " axes once");
  }
  const Shape dense = Strides(x.shape());
  Shape shape;
  Shape strides;
  for (const int axis : axes) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(dense[axis]);
  }
  return View(x, shape, strides);
}

Expr Slice(const Expr& x, int axis, int64_t start, int64_t count,
           int64_t step) {
  Shape shape = x.shape();
  Shape strides = Strides(shape);
  const int64_t offset = count > 0 ? start * strides[axis] : 0;
  shape[axis] = count;
  if (count > 1) strides[axis] *= step;
  return View(x, shape, strides, offset);
}

Expr Pad(const Expr& x, ShapeView pads, double value) {
  Expr kept = x;
  Shape shape = x.shape();
  PerAxis start;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = pads[axis];
    const int64_t after = pads[x.rank() + axis];
    const int64_t cut = std::min(-std::min<int64_t>(before, 0), shape[axis]);
    const int64_t count = shape[axis] - cut + std::min<int64_t>(after, 0);
    kept = Slice(kept, axis, cut, std::max<int64_t>(count, 0));
    start.push_back(std::max<int64_t>(before, 0));
    shape[axis] += before + after;
  }
  if (shape == kept.shape()) return kept;
  const Expr border = Broadcast(x.graph->Number(value), shape);
  Traits traits = Traits::Either(x.traits, border.traits);
  traits.type = x.traits.type;
  if (kept.size() == 0) return border.With(traits);
  return Assemble(shape, {{border, PerAxis(x.rank(), 0)}, {kept, start}})
      .With(traits);
}

Shape CheckedList(absl::string_view name, ShapeView list, size_t count,
                  std::optional<int64_t> absent, int64_t most) {
  if (list.empty() && absent) return Shape(count, *absent);
  if (list.size() != count) {
    Refuse(name, " must have ", count, " numbers, not ", list.size());
  }
  for (const int64_t number : list) {
    if (number > most || number < -most - 1) {
      Refuse(name, " has ", number, ", which is past the limit of ", most);
    }
  }
  return {list.begin(), list.end()};
}

std::vector<Operator> MoveOperators() {
  std::vector<Operator> rows = {
      {"view",
       {1},
       "shape strides offset",
       [](const Call& c) {
         return View(
             c[0], ShapeOf(c),
             CheckedList("strides", c.node.strides(), c.node.shape().size()),
             c.node.offset());
       }},
      {"reshape", {1}, "shape", ReshapeWithRest},
      {"broadcast",
       {1},
       "shape",
       [](const Call& c) { return Broadcast(c[0], ShapeOf(c)); }},
      {"transpose",
       {1},
       "axes",
       [](const Call& c) { return Transpose(c[0], c.axes()); }},
      {"slice", {1}, "axes starts stops strides", SliceAxes},
      {"concat", {1, Operator::kAny}, "axes", Concat},
      {"overwrite", {2, Operator::kAny}, "starts", Overwrite},
      {"pad",
       {1},
       "pads value",
       [](const Call& c) {
         return Pad(c[0],
                    CheckedList("pads", c.node.pads(), 2 * c[0].shape().size()),
                    c.node.value());
       }},
  };
  for (Operator& row : rows) row.only_moves = true;
  return rows;
}

}  // namespace tensorwell::formula
