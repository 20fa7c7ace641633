#include "client/models/onnx/value_shapes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "client/models/onnx/input_shapes.h"
#include "client/models/onnx/operator_table.h"

namespace tensorwell {
namespace {

using Integers = std::vector<int64_t>;

// Counts negative axes from the end. Nothing if one is out of range.
std::optional<Integers> WithinRank(std::optional<Integers> axes, size_t rank) {
  if (!axes) return std::nullopt;
  for (int64_t& axis : *axes) {
    if (axis < 0) axis += static_cast<int64_t>(rank);
    if (axis < 0 || std::cmp_greater_equal(axis, rank)) return std::nullopt;
  }
  return axes;
}

std::optional<int64_t> AxisAttribute(const Operation& operation, size_t rank) {
  const auto axes =
      WithinRank(Integers{operation.IntAttribute("axis", 0)}, rank);
  return axes ? std::optional(axes->front()) : std::nullopt;
}

// A list that is an input in new opsets and an attribute in old ones. Empty if
// it is omitted; nothing if it is not constant.
std::optional<Integers> ListArgument(const GraphFacts& facts,
                                     const Operation& operation, int index,
                                     absl::string_view name) {
  if (operation.Input(index).empty()) return operation.IntsAttribute(name);
  return facts.IntegersOf(operation.Input(index));
}

int64_t CountOrOpen(ShapeView shape) {
  return ElementCount(shape).value_or(kOpenExtent);
}

std::optional<Shape> TransposedShape(const Operation& operation, Shape shape) {
  const auto order = WithinRank(operation.IntsAttribute("perm"), shape.size());
  if (!order) return std::nullopt;
  if (order->empty()) return Shape(shape.rbegin(), shape.rend());
  Shape result;
  for (const int64_t axis : *order) result.push_back(shape[axis]);
  return result;
}

// In `target`, 0 copies an extent and -1 stands for what is left.
Shape ReshapedShape(Shape target, const Shape& shape) {
  const auto rest = std::find(target.begin(), target.end(), -1);
  for (size_t axis = 0; axis < std::min(target.size(), shape.size()); ++axis) {
    if (target[axis] == 0) target[axis] = shape[axis];
  }
  if (rest != target.end()) {
    *rest = 1;
    const int64_t count = CountOrOpen(shape);
    const int64_t others = CountOrOpen(target);
    *rest = count > 0 && others > 0 ? count / others : kOpenExtent;
  }
  for (int64_t& extent : target) extent = std::max(extent, kOpenExtent);
  return target;
}

std::optional<Shape> SqueezedShape(std::optional<Integers> axes,
                                   const Shape& shape) {
  axes = WithinRank(std::move(axes), shape.size());
  if (!axes) return std::nullopt;
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool dropped = axes->empty()
                             ? shape[axis] == 1
                             : std::count(axes->begin(), axes->end(), axis) > 0;
    if (!dropped) result.push_back(shape[axis]);
  }
  return result;
}

std::optional<Shape> UnsqueezedShape(std::optional<Integers> axes,
                                     Shape shape) {
  if (!axes || axes->size() > kMaxRank) return std::nullopt;
  axes = WithinRank(axes, shape.size() + axes->size());
  if (!axes) return std::nullopt;
  std::sort(axes->begin(), axes->end());
  for (const int64_t axis : *axes) {
    if (axis > std::ssize(shape)) return std::nullopt;
    shape.insert(shape.begin() + axis, 1);
  }
  return shape;
}

std::optional<Shape> SlicedShape(const GraphFacts& facts,
                                 const Operation& operation, Shape shape) {
  const auto starts = ListArgument(facts, operation, 1, "starts");
  const auto ends = ListArgument(facts, operation, 2, "ends");
  auto axes = ListArgument(facts, operation, 3, "axes");
  if (axes && axes->empty()) {
    if (!starts) return Shape(shape.size(), kOpenExtent);
    for (int64_t axis = 0; axis < std::ssize(*starts); ++axis)
      axes->push_back(axis);
  }
  axes = WithinRank(std::move(axes), shape.size());
  if (!axes) return std::nullopt;
  const bool known = starts && ends && starts->size() == axes->size() &&
                     ends->size() == axes->size() &&
                     (operation.Input(4).empty() ||
                      facts.OnlyNumberOf(operation.Input(4)) == 1);
  for (size_t i = 0; i < axes->size(); ++i) {
    int64_t& extent = shape[(*axes)[i]];
    const auto place = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + extent : at, 0, extent);
    };
    extent = known && extent != kOpenExtent
                 ? std::max<int64_t>(0, place((*ends)[i]) - place((*starts)[i]))
                 : kOpenExtent;
  }
  return shape;
}

std::optional<Shape> RearrangedShape(const GraphFacts& facts,
                                     const Operation& operation, Shape shape) {
  const absl::string_view type = operation.type;
  if (KeepsLayout(type)) return shape;
  if (type == "Transpose") return TransposedShape(operation, std::move(shape));
  if (type == "Slice") return SlicedShape(facts, operation, std::move(shape));
  if (type == "Squeeze") {
    return SqueezedShape(ListArgument(facts, operation, 1, "axes"), shape);
  }
  if (type == "Unsqueeze") {
    return UnsqueezedShape(ListArgument(facts, operation, 1, "axes"),
                           std::move(shape));
  }
  if (type == "Reshape") {
    const auto target = facts.IntegersOf(operation.Input(1));
    if (!target) return std::nullopt;
    return ReshapedShape(*target, shape);
  }
  if (type == "Flatten") {
    int64_t axis = operation.IntAttribute("axis", 1);
    if (axis < 0) axis += std::ssize(shape);
    if (axis < 0 || axis > std::ssize(shape)) return std::nullopt;
    return Shape{CountOrOpen(ShapeView(shape).first(axis)),
                 CountOrOpen(ShapeView(shape).subspan(axis))};
  }
  // One open extent stands for all those of a Gather's ids.
  const auto axis = AxisAttribute(operation, shape.size());
  if (!axis || !IsOneOf(type, {"Concat", "Gather", "Split"}))
    return std::nullopt;
  shape[*axis] = kOpenExtent;
  return shape;
}

// As ShapeAfter, for input 0, with what `shapes` says of the other inputs.
std::optional<Shape> OutputShape(const GraphFacts& facts,
                                 const Operation& operation,
                                 const Dataflow::Marks<Shape>& shapes) {
  const auto first = shapes.find(operation.Input(0));
  if (first == shapes.end()) return std::nullopt;
  std::optional<Shape> shape = ShapeAfter(facts, operation, first->second);
  const auto axis = AxisAttribute(operation, first->second.size());
  if (!shape || !axis) return shape;
  if (operation.type == "Gather") {
    const auto ids = shapes.find(operation.Input(1));
    if (ids == shapes.end()) return std::nullopt;
    shape->insert(shape->erase(shape->begin() + *axis), ids->second.begin(),
                  ids->second.end());
  } else if (operation.type == "Concat") {
    int64_t sum = 0;
    for (const std::string& input : operation.inputs) {
      const auto part = shapes.find(input);
      if (part == shapes.end() || part->second.size() != shape->size() ||
          part->second[*axis] < 0 ||
          __builtin_add_overflow(sum, part->second[*axis], &sum)) {
        return shape;
      }
    }
    (*shape)[*axis] = sum;
  }
  return shape;
}

}  // namespace

std::optional<Shape> ShapeAfter(const GraphFacts& facts,
                                const Operation& operation, Shape shape) {
  std::optional<Shape> result =
      RearrangedShape(facts, operation, std::move(shape));
  if (result && result->size() > kMaxRank) return std::nullopt;
  return result;
}

void InferShapes(const GraphFacts& facts, Dataflow::Marks<Shape>& shapes) {
  facts.flow().SweepForward([&](const Operation& operation) {
    if (operation.Output().empty()) return false;
    const std::optional<Shape> shape = OutputShape(facts, operation, shapes);
    if (!shape || shape->empty() || shape->size() > kMaxRank) return false;
    auto [entry, changed] = shapes.try_emplace(operation.Output(), *shape);
    Shape& known = entry->second;
    // A declared shape may leave open what the inputs have settled.
    for (size_t axis = 0; known.size() == shape->size() && axis < known.size();
         ++axis) {
      if (known[axis] != kOpenExtent || (*shape)[axis] == kOpenExtent) continue;
      known[axis] = (*shape)[axis];
      changed = true;
    }
    return changed;
  });
}

}  // namespace tensorwell
