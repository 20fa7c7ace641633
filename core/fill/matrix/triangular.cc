// The kinds whose elements do not depend on each other: IDENTITY, LOWER, UPPER.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/fill/block_filler.h"
#include "core/fill/matrix/kinds.h"
#include "core/fill/store.h"
#include "core/random/discrete.h"
#include "core/random/fraction.h"

namespace tensorwell {
namespace {

// Off the diagonal, an integer dtype holds single digits, as far as it can.
constexpr int kLargestDigit = 9;

class TriangularFiller final : public BlockFiller {
 public:
  TriangularFiller(const FillContext& context, MatrixShape shape)
      : BlockFiller(context.type().size),
        words_(context.Open("matrix")),
        kind_(context.spec().matrix().kind()),
        shape_(shape),
        scale_(1 / std::sqrt(static_cast<double>(shape.rows))),
        rounder_(context.type()) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<double> values;
    Draw(block, values.data());
    double* next = values.data();
    for (const Run& run : block.runs) {
      int64_t row = run.first / shape_.columns % shape_.rows;
      int64_t column = run.first % shape_.columns;
      for (int64_t left = run.count; left > 0; column = 0) {
        const int64_t count = std::min(left, shape_.columns - column);
        ShapeRow(row - column, absl::MakeSpan(next, count));
        next += count;
        left -= count;
        row = row + 1 == shape_.rows ? 0 : row + 1;
      }
    }
    rounder_.Store(values.first(block.size), out);
  }

  bool has_fractions() const {
    return kind_ != v1::Matrix::IDENTITY && rounder_.type().is_float();
  }

  void Draw(const Block& block, double* values) const {
    if (kind_ == v1::Matrix::IDENTITY) return;
    if (has_fractions()) return CentredFractions(*words_, 0, block, values);
    const DTypeInfo& type = rounder_.type();
    const auto high = static_cast<int>(
        std::min<absl::int128>(kLargestDigit, type.max_integer()));
    const int low = type.kind == DTypeInfo::kSigned ? -high : 0;
    BlockArray<uint64_t> digits;
    UniformIntegers(*words_, 0, block, 0, high - low, digits.data());
    for (int k = 0; k < block.size; ++k) {
      values[k] = low + static_cast<int>(digits[k]);
    }
  }

  // Turns what was drawn for part of a row into its entries. `diagonal` may lie
  // outside that part.
  void ShapeRow(int64_t diagonal, absl::Span<double> part) const {
    const auto size = static_cast<int64_t>(part.size());
    const int64_t begin = std::clamp<int64_t>(diagonal, 0, size);
    const int64_t end = std::clamp<int64_t>(diagonal + 1, 0, size);
    ShapeSide(kind_ == v1::Matrix::LOWER, part.first(begin));
    ShapeSide(kind_ == v1::Matrix::UPPER, part.subspan(end));
    if (begin == end) return;
    // As likely to be x as 1/x, which keeps determinants near 1.
    double& entry = part[begin];
    entry = !has_fractions() ? 1 : entry < 0 ? 1 / (1 - entry) : 1 + entry;
  }

  void ShapeSide(bool filled, absl::Span<double> side) const {
    if (!filled) {
      std::fill(side.begin(), side.end(), 0);
    } else if (has_fractions()) {
      for (double& entry : side) entry *= scale_;
    }
  }

  std::unique_ptr<const WordSource> words_;
  v1::Matrix::Kind kind_;
  MatrixShape shape_;
  // Without it, the condition number would grow exponentially with the order.
  double scale_;
  Rounder rounder_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompileIdentity(const FillContext& context,
                                          MatrixShape shape) {
  if (shape.is_square()) context.compiled.determinant = "1";
  return std::make_shared<TriangularFiller>(context, shape);
}

absl::StatusOr<FillerPtr> CompileTriangular(const FillContext& context,
                                            MatrixShape shape) {
  if (!context.type().is_float()) context.compiled.determinant = "1";
  return std::make_shared<TriangularFiller>(context, shape);
}

}  // namespace tensorwell
