#include "core/fill/product/tiles.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/fill/runs.h"

namespace tensorwell::product {
namespace {

ShapeView BatchAxes(ShapeView matrices) {
  return matrices.first(matrices.size() - 2);
}

// Where two extents clash, it takes one, and BroadcastStrides refuses the
// other.
Shape CommonShape(ShapeView a, ShapeView b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape common(a.begin(), a.end());
  for (size_t axis = 0; axis < b.size(); ++axis) {
    if (b[axis] != 1) common[a.size() - b.size() + axis] = b[axis];
  }
  return common;
}

absl::StatusOr<Shape> BatchStrides(ShapeView matrices, ShapeView batch) {
  TW_ASSIGN_OR_RETURN(Shape strides,
                      BroadcastStrides(BatchAxes(matrices), batch));
  for (int64_t& stride : strides)
    stride *= matrices.end()[-2] * matrices.back();
  return strides;
}

// The length of equal pieces, as few as can be, that are at most `most` long.
int64_t EvenPiece(int64_t length, int64_t most) {
  return GroupsOf(GroupsOf(most, length), length);
}

}  // namespace

absl::StatusOr<Geometry> Geometry::Of(ShapeView a, ShapeView b,
                                      bool transpose_b) {
  const auto refuse = [&](const auto&... why) {
    return Invalid("a has shape ", FormatShape(a), " and b ", FormatShape(b),
                   ", but ", why...);
  };
  if (a.size() < 2 || b.size() < 2) {
    return refuse("each needs two axes or more; a vector is [1, K] or [K, 1]");
  }
  const int64_t b_depth = b.end()[transpose_b ? -1 : -2];
  const int64_t columns = b.end()[transpose_b ? -2 : -1];
  if (a.back() != b_depth) {
    return refuse("the ", a.back(), " columns of a must match the ", b_depth,
                  transpose_b ? " columns" : " rows", " of b",
                  a.back() == columns ? "; is transpose_b right?" : "");
  }
  Geometry geometry;
  geometry.depth_ = a.back();
  geometry.transpose_b_ = transpose_b;
  geometry.shape_ = CommonShape(BatchAxes(a), BatchAxes(b));
  const auto a_strides = BatchStrides(a, geometry.shape_);
  const auto b_strides = BatchStrides(b, geometry.shape_);
  if (!a_strides.ok() || !b_strides.ok()) {
    return refuse("the axes before their last two must broadcast");
  }
  geometry.a_strides_ = *a_strides;
  geometry.b_strides_ = *b_strides;
  geometry.shape_.insert(geometry.shape_.end(), {a.end()[-2], columns});
  return geometry;
}

Shape Geometry::StridesOfA() const {
  Shape strides = a_strides_;
  strides.insert(strides.end(), {depth_, 0});
  return strides;
}

Shape Geometry::StridesOfB() const {
  Shape strides = b_strides_;
  strides.insert(strides.end(), {0, 0});
  return strides;
}

int64_t Geometry::MatrixStart(int64_t row, ShapeView batch_strides) const {
  int64_t matrix = row / shape_.end()[-2];
  int64_t start = 0;
  for (size_t axis = batch_strides.size(); axis-- > 0;) {
    start += matrix % shape_[axis] * batch_strides[axis];
    matrix /= shape_[axis];
  }
  return start;
}

int64_t Geometry::LineOfA(int64_t row) const {
  return MatrixStart(row, a_strides_) + row % shape_.end()[-2] * depth_;
}

int64_t Geometry::LineOfB(int64_t row, int64_t column) const {
  return MatrixStart(row, b_strides_) + column * (transpose_b_ ? depth_ : 1);
}

TileSize TileSize::Halved() const {
  if (rows > columns) return {GroupsOf(2, rows), columns};
  return {rows, GroupsOf(2, columns)};
}

Rectangles::Rectangles(const Geometry& geometry, absl::Span<const Run> runs) {
  int64_t row = -1;
  std::vector<Run> columns;
  int64_t last_matrix = -1;
  std::vector<Run> last_columns;
  const auto end_row = [&] {
    if (columns.empty()) return;
    const int64_t matrix = geometry.LineOfB(row, 0);
    if (matrix != last_matrix ||
        !std::ranges::equal(columns, last_columns, [](Run x, Run y) {
          return x.first == y.first && x.count == y.count;
        })) {
      std::vector<int64_t>& lines = rectangles_.emplace_back().columns;
      for (const Run run : columns) {
        for (int64_t k = 0; k < run.count; ++k) {
          lines.push_back(matrix + geometry.LineOfB(0, run.first + k));
        }
      }
    }
    rectangles_.back().rows.push_back(geometry.LineOfA(row));
    last_matrix = matrix;
    last_columns.swap(columns);
    columns.clear();
  };
  ForEachRowPiece(runs, geometry.shape().back(), [&](RowPiece piece) {
    if (piece.row != row) end_row();
    row = piece.row;
    columns.push_back({piece.column, piece.count});
  });
  end_row();
}

TileSize Rectangles::Extents() const {
  TileSize extents = {1, 1};
  for (const auto& [rows, columns] : rectangles_) {
    extents = {std::max<int64_t>(extents.rows, std::ssize(rows)),
               std::max<int64_t>(extents.columns, std::ssize(columns))};
  }
  return extents;
}

std::vector<Tile> Rectangles::Cut(TileSize most) const {
  std::vector<Tile> tiles;
  int64_t place = 0;
  for (const auto& [rows, columns] : rectangles_) {
    const int64_t stride = std::ssize(columns);
    const int64_t height = EvenPiece(std::ssize(rows), most.rows);
    const int64_t width = EvenPiece(stride, most.columns);
    for (int64_t top = 0; top < std::ssize(rows); top += height) {
      for (int64_t left = 0; left < stride; left += width) {
        tiles.push_back({Lines(rows).subspan(top, height),
                         Lines(columns).subspan(left, width),
                         place + top * stride + left, stride});
      }
    }
    place += std::ssize(rows) * stride;
  }
  return tiles;
}

}  // namespace tensorwell::product
