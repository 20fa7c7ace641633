#include "core/fill/derived/per_tile.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/runs.h"

namespace tensorwell {

absl::StatusOr<PerTile> PerTile::Create(const Operand& operand, ShapeView tile,
                                        const FillContext& context) {
  const Shape& shape = context.compiled.shape;
  if (operand.tensor.elements == 1) {
    TW_RETURN_IF_ERROR(
        ChargeFor(operand, {.fresh = 1.0 / kBlockSize, .run = 1}, context));
    const int64_t all = context.compiled.elements;
    return PerTile(operand.tensor, {{all, all, 1}});
  }
  Shape grid = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    grid[axis] = GroupsOf(tile[axis], shape[axis]);
  }
  if (operand.tensor.shape != grid) {
    return Invalid(operand.name, " has shape ",
                   FormatShape(operand.tensor.shape), ", but blocks of ",
                   FormatShape(tile), " in values of shape ",
                   FormatShape(shape), " need ", FormatShape(grid),
                   ", or one number for all");
  }

  const Shape strides = Strides(grid);
  std::vector<Axis> axes;
  ReadPattern pattern;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (!axes.empty() && shape[axis] == 1) continue;
    axes.push_back({shape[axis], tile[axis], strides[axis]});
    // Each step inside a tile comes back to the numbers of the step before.
    if (tile[axis] > 1) pattern.stretch = strides[axis];
  }
  const int64_t served =
      std::min({tile.back(), shape.back(), int64_t{kBlockSize}});
  pattern.fresh = 1 / static_cast<double>(std::max<int64_t>(served, 1));
  pattern.run =
      std::min(grid.back(), kBlockSize / std::max<int64_t>(served, 1));
  TW_RETURN_IF_ERROR(ChargeFor(operand, pattern, context));
  // With a number for each element, short rows need not be walked one by one.
  if (grid == shape) axes = {{context.compiled.elements, 1, 1}};
  return PerTile(operand.tensor, std::move(axes));
}

PerTile::PerTile(const CompiledSpec& operand, std::vector<Axis> axes)
    : elements_(operand.filler),
      loader_(*operand.type),
      axes_(std::move(axes)) {}

void PerTile::Read(const Block& block, Numbers& numbers) const {
  const Axis last = axes_.front();
  RunList sources;
  numbers.size = 0;
  ForEachRowPiece(block.runs, last.extent, [&](RowPiece piece) {
    Run run = {piece.column / last.tile, 0};
    for (const Axis& axis : absl::MakeConstSpan(axes_).subspan(1)) {
      run.first += piece.row % axis.extent / axis.tile * axis.stride;
      piece.row /= axis.extent;
    }
    int64_t room = last.tile - piece.column % last.tile;
    for (; piece.count > 0; room = last.tile, ++run.count) {
      const int64_t repeats = std::min(room, piece.count);
      numbers.repeats[numbers.size++] = static_cast<int>(repeats);
      piece.count -= repeats;
    }
    sources.Add(run);
  });
  sources.ReadFrom(*elements_, numbers.raw);
  loader_.Load(numbers.raw, numbers.values.first(numbers.size));
}

}  // namespace tensorwell
