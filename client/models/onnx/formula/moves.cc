// Operators that rearrange, pick or make elements.
#include <algorithm>

#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"
#include "client/models/onnx/inference.h"

namespace tensorwell::onnx_graph::translate {
namespace {

Shape Part(const Shape& shape, int64_t first, int64_t end) {
  Shape part;
  for (int64_t axis = first; axis < end; ++axis) part.push_back(shape.at(axis));
  return part;
}

// Input 0, cut to the extents of the indices on all axes but one.
Term CutToIndices(Translator& t, int64_t axis) {
  Shape stops = t.ShapeOf(1);
  stops.at(axis) = t.ShapeOf(0)[axis];
  return Op("slice", {t.In(0)},
            {.axes = AxesFrom(0, t.Rank()),
             .starts = Shape(t.Rank(), 0),
             .stops = stops});
}

Term Scattered(Translator& t, const Term& x, const Term& indices,
               const Term& updates, int64_t axis) {
  const std::string reduction = t.Choice("reduction", "none add max min");
  const Fields along = {.axes = {axis}};
  if (reduction == "min") {
    // To negate an integer would not turn the order at the ends of its range.
    const auto turned = [](const Term& term) {
      return InfoOf(term.dtype).is_float() ? Op("neg", {term}) : -1 - term;
    };
    return turned(
        Op("scatter_max", {turned(x), indices, turned(updates)}, along));
  }
  return Op(reduction == "none" ? "scatter" : "scatter_" + reduction,
            {x, indices, updates}, along);
}

// For GatherND and ScatterND: input 0 as [batches, places, elements], and the
// place that each tuple of input 1 names, as [batches, tuples, 1].
struct Tuples {
  Tuples(Translator& t, int64_t batch_axes) : x(t.In(0)), places(t.In(1)) {
    const Shape shape = t.ShapeOf(0);
    const Shape given = t.ShapeOf(1);
    const int64_t end = batch_axes + given.at(given.size() - 1);
    const Shape extents = Part(shape, batch_axes, end);
    const int64_t batches = CountOf(Part(shape, 0, batch_axes));
    count = CountOf(Part(given, batch_axes, t.Rank(1) - 1));
    picked = Part(given, 0, t.Rank(1) - 1);
    std::ranges::copy(Part(shape, end, t.Rank()), std::back_inserter(picked));
    width = CountOf(Part(shape, end, t.Rank()));
    x = Reshaped(x, {batches, CountOf(extents), width});
    const Term coordinates =
        Binary("mod", CastTo(places, v1::INT64), t.Integers(extents));
    places = Reshaped(
        Op("sum", {coordinates * t.Integers(Strides(extents))}, {.axes = {-1}}),
        {batches, count, 1});
  }

  Term x;
  Term places;
  int64_t count;
  int64_t width;
  Shape picked;  // The shape of what the tuples name.
};

// Row less column, for each element of a matrix.
Term BelowDiagonal(Translator& t) {
  const Shape shape = t.ShapeOf(0);
  const int64_t rows = shape.at(shape.size() - 2);
  return Reshaped(t.Iota(rows), {rows, 1}) - t.Iota(shape.back());
}

}  // namespace

void Identity(Translator& t) { t.Give(t.In(0)); }

// Its inputs are the condition and the branches, in the file's order.
void If(Translator& t) {
  const bool then_first = t.node.proto->attribute_size() > 0 &&
                          t.node.proto->attribute(0).name() == "then_branch";
  const bool takes_first = (t.Numbers(0).at(0) != 0) == then_first;
  t.IgnoreInput(takes_first ? 2 : 1);
  t.Give(t.In(takes_first ? 1 : 2));
}

// Also Flatten, Squeeze and Unsqueeze.
void Reshape(Translator& t) {
  t.Give(Reshaped(t.In(0), t.Inferred("allowzero axes axis shape")));
}

void Expand(Translator& t) { t.Give(Broadcast(t.In(0), t.Inferred())); }

void Transpose(Translator& t) {
  Shape axes = t.List(-1, "perm");
  if (axes.empty()) std::ranges::reverse(axes = AxesFrom(0, t.Rank()));
  t.Give(Transposed(t.In(0), axes));
}

void Concat(Translator& t) {
  t.Give(Op("concat", t.Inputs(), {.axes = {t.Axis(1)}}));
}

void Slice(Translator& t) {
  Fields fields = {.axes = t.List(3, "axes"),
                   .starts = t.List(1, "starts"),
                   .stops = t.List(2, "ends"),
                   .strides = t.List(4)};
  if (fields.axes.empty()) fields.axes = AxesFrom(0, std::ssize(fields.starts));
  t.Give(Op("slice", {t.In(0)}, fields));
}

void Split(Translator& t) {
  const int64_t axis = t.Axis(0);
  int64_t start = 0;
  for (int k = 0; k < std::ssize(t.node.outputs); ++k) {
    const int64_t stop = start + t.Inferred("num_outputs split", k).at(axis);
    t.Give(Sliced(t.In(0), axis, start, stop));
    start = stop;
  }
}

void Tile(Translator& t) {
  const Shape repeats = t.List(1);
  Shape single;
  Shape repeated;
  for (const int64_t extent : t.ShapeOf(0)) {
    repeated.insert(repeated.end(), {repeats.at(single.size() / 2), extent});
    single.insert(single.end(), {1, extent});
  }
  t.Give(
      Reshaped(Broadcast(Reshaped(t.In(0), single), repeated), t.Inferred()));
}

void Pad(Translator& t) {
  const Shape given = t.List(1, "pads");
  const Shape axes = t.Has(3) ? t.List(3) : AxesFrom(0, t.Rank());
  const std::string mode = t.Choice("mode", "constant edge reflect wrap");
  const std::vector<double> value = t.Numbers(2, "value");
  Term x = t.In(0);
  Shape shape = t.ShapeOf(0);
  Shape pads(2 * shape.size());
  for (size_t k = 0; k < axes.size(); ++k) {
    const int64_t axis = t.Axis(axes[k], t.Rank());
    const int64_t before = pads[axis] = given.at(k);
    const int64_t after = pads[t.Rank() + axis] = given.at(axes.size() + k);
    const int64_t last = shape[axis] - 1;
    shape[axis] += before + after;
    if (mode == "constant" || (before == 0 && after == 0)) continue;
    if (before < 0 || after < 0)
      t.Refuse("cutting has no formula in this mode");
    const Term at = t.Iota(shape[axis]) - before;
    x = Taken(x, axis,
              mode == "edge" || last == 0 ? Clamp(at, 0, last)
              : mode == "wrap"
                  ? Binary("mod", at, last + 1)
                  : Op("abs", {Binary("mod", at + last, 2 * last) - last}));
  }
  if (mode == "constant")
    x = Op("pad", {x}, {.pads = pads, .value = value.empty() ? 0 : value[0]});
  t.Give(x.Shaped(shape));
}

void DepthToSpace(Translator& t) {
  const Shape s = t.ShapeOf(0);
  const int64_t block = t.Positive("blocksize");
  const int64_t depth = s.at(1) / block / block;
  const Term blocks =
      t.Choice("mode", "DCR CRD") == "DCR"
          ? Transposed(Reshaped(t.In(0),
                                {s[0], block, block, depth, s.at(2), s.at(3)}),
                       {0, 3, 4, 1, 5, 2})
          : Transposed(Reshaped(t.In(0),
                                {s[0], depth, block, block, s.at(2), s.at(3)}),
                       {0, 1, 4, 2, 5, 3});
  t.Give(Reshaped(blocks, {s[0], depth, s[2] * block, s[3] * block}));
}

void SpaceToDepth(Translator& t) {
  const Shape s = t.ShapeOf(0);
  const int64_t block = t.Positive("blocksize");
  const int64_t rows = s.at(2) / block;
  const int64_t columns = s.at(3) / block;
  const Term blocks =
      Reshaped(t.In(0), {s[0], s[1], rows, block, columns, block});
  t.Give(Reshaped(Transposed(blocks, {0, 3, 5, 1, 2, 4}),
                  {s[0], s[1] * block * block, rows, columns}));
}

void Gather(Translator& t) { t.Give(Taken(t.In(0), t.Axis(0), t.In(1))); }

void GatherElements(Translator& t) {
  const int64_t axis = t.Axis(0);
  t.Give(Op("gather", {CutToIndices(t, axis), t.In(1)}, {.axes = {axis}}));
}

void ScatterElements(Translator& t) {
  const int64_t axis = t.Axis(0);
  const Term part = Scattered(t, CutToIndices(t, axis), t.In(1), t.In(2), axis);
  t.Give(Op("overwrite", {t.In(0), part}, {.starts = Shape(t.Rank(), 0)}));
}

void GatherND(Translator& t) {
  const Tuples tuples(t, t.Int("batch_dims", 0));
  t.Give(Reshaped(Op("gather", {tuples.x, tuples.places}, {.axes = {1}}),
                  tuples.picked));
}

void ScatterND(Translator& t) {
  const Tuples tuples(t, 0);
  const Term updates = Reshaped(t.In(2), {1, tuples.count, tuples.width});
  t.Give(Reshaped(Scattered(t, tuples.x, tuples.places, updates, 1),
                  t.ShapeOf(0)));
}

void TensorScatter(Translator& t) {
  const int64_t axis = t.Axis(-2);
  Term places = AlongAxis(t.Iota(t.ShapeOf(1).at(axis)), axis, t.Rank());
  if (t.Has(2)) places = places + AlongAxis(t.In(2), 0, t.Rank());
  if (t.Choice("mode", "linear circular") == "circular")
    places = Binary("mod", places, t.ShapeOf(0)[axis]);
  t.Give(Op("scatter", {t.In(0), places, t.In(1)}, {.axes = {axis}}));
}

void Trilu(Translator& t) {
  const Term offset = BelowDiagonal(t) + (t.Has(1) ? t.List(1).at(0) : 0);
  const bool upper = t.Int("upper", 1) != 0;
  t.Give(Where(upper ? Less(0, offset) : Less(offset, 0), 0, t.In(0)));
}

void EyeLike(Translator& t) {
  t.Give(CastTo(Equal(BelowDiagonal(t), -t.Int("k", 0)),
                t.Type("dtype", t.In(0).dtype)));
}

void OneHot(Translator& t) {
  Shape shape = t.ShapeOf(0);
  const int64_t axis = t.Axis(t.Int("axis", -1), t.Rank() + 1);
  const auto depth =
      static_cast<int64_t>(std::clamp(t.Numbers(1).at(0), 0.0, 0x1p40));
  shape.insert(shape.begin() + axis, 1);
  Term indices = Reshaped(CastTo(t.In(0), v1::INT64), shape);
  if (t.opset >= 11)
    indices = Where(Less(indices, 0), indices + depth, indices);
  const Term hot = Equal(indices, AlongAxis(t.Iota(depth), axis, t.Rank() + 1));
  shape[axis] = depth;
  t.Give(Taken(t.In(2), 0, CastTo(hot, v1::INT64)).Shaped(shape));
}

void ShapeOrSize(Translator& t) {
  const Shape shape = t.ShapeOf(0);
  if (t.node.type == "Size")
    return t.Give(Reshaped(t.Integers({CountOf(shape)}), {}));
  const auto end = [&](absl::string_view name, int64_t fallback) {
    t.Ignore(name);
    return t.node.Int(name, fallback);
  };
  t.Give(Sliced(t.Integers(shape), 0, end("start", 0), end("end", kMaxRank)));
}

void ConstantOfShape(Translator& t) {
  const std::optional<Term> value = t.TensorAttribute("value");
  t.Give(Broadcast(value ? Reshaped(*value, {}) : t.Number(0, v1::FLOAT32),
                   t.Inferred()));
}

// A running sum, since a runtime may add the step again and again.
void Range(Translator& t) {
  const int64_t count = t.Inferred().at(0);
  const Term steps =
      Op("concat", {Reshaped(t.In(0), {1}), Broadcast(t.In(2), {count})},
         {.axes = {0}});
  t.Give(Op("cumsum", {Sliced(steps, 0, 0, count)}, {.axes = {0}}));
}

}  // namespace tensorwell::onnx_graph::translate
