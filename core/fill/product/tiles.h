// From runs of a product's elements to rectangles that one matrix product
// gives.
#ifndef TENSORWELL_CORE_FILL_PRODUCT_TILES_H_
#define TENSORWELL_CORE_FILL_PRODUCT_TILES_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/fill/product/factor.h"
#include "core/tensor/shape.h"

namespace tensorwell::product {

// Which lines of the operands go into which element.
class Geometry {
 public:
  // Refuses shapes that cannot be multiplied.
  static absl::StatusOr<Geometry> Of(ShapeView a, ShapeView b,
                                     bool transpose_b);

  const Shape& shape() const { return shape_; }  // [..., M, N].
  int64_t depth() const { return depth_; }       // K.
  // The distance between the elements of a line of `b`.
  int64_t b_step() const { return transpose_b_ ? 1 : shape_.back(); }

  // How far the start of the line of `a`, or of `b`, moves with a step along
  // each axis of the product. All of a matrix of `b` counts as one line.
  Shape StridesOfA() const;
  Shape StridesOfB() const;

  // The lines for an element. `row` counts through the whole batch.
  int64_t LineOfA(int64_t row) const;
  int64_t LineOfB(int64_t row, int64_t column) const;

 private:
  // The index of the first element of an operand's matrix for that row.
  int64_t MatrixStart(int64_t row, ShapeView batch_strides) const;

  Shape shape_;
  int64_t depth_ = 0;
  bool transpose_b_ = false;
  Shape a_strides_;  // In elements, for each batch axis of the product.
  Shape b_strides_;
};

// The sums of each of `rows` with each of `columns`.
struct Tile {
  // The place of a sum among all the elements that were asked for.
  int64_t PlaceOf(int64_t row, int64_t column) const {
    return first_place + row * stride + column;
  }

  Lines rows;
  Lines columns;
  int64_t first_place;
  int64_t stride;
};

struct TileSize {
  // With the longer side halved, or the only side that is longer than 1.
  TileSize Halved() const;

  int64_t rows;
  int64_t columns;
};

// The elements of some runs, as few rectangles: rows that follow each other in
// the runs share one if they need the same lines of `b`.
class Rectangles {
 public:
  Rectangles(const Geometry& geometry, absl::Span<const Run> runs);

  // Of the longest sides.
  TileSize Extents() const;

  // Tiles of at most that size, which point into this object.
  std::vector<Tile> Cut(TileSize most) const;

 private:
  struct Rectangle {
    std::vector<int64_t> rows;
    std::vector<int64_t> columns;
  };

  std::vector<Rectangle> rectangles_;
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_TILES_H_
