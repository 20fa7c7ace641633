// The kinds that are built from their singular values: ORTHOGONAL, SPD,
// CONDITIONED and LOW_RANK.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/matrix/frame.h"
#include "core/fill/matrix/kinds.h"
#include "core/fill/matrix/whole_filler.h"
#include "core/fill/store.h"
#include "core/random/math.h"

namespace tensorwell {
namespace {

constexpr double kDefaultCondition = 10;
// The singular values that are not 0 run from 2 to 1/2.
constexpr double kLowRankCondition = 4;

// The reflections, in float64, lose the rest to rounding.
constexpr int kBitsKept = 50;

enum FrameDraw : uint32_t { kLeft, kRight };

class SpectralFiller final : public WholeMatrixFiller {
 public:
  // A frame, the product so far and the next product. A complex frame has each
  // of its vectors twice.
  static int ScratchPerElement(const DTypeInfo& type) {
    return (type.is_real() ? 3 : 8) * int{sizeof(double)};
  }

  SpectralFiller(const FillContext& context, MatrixShape shape, int64_t rank,
                 double condition)
      : WholeMatrixFiller(context, shape, ScratchPerElement(context.type())),
        words_(context.Open("matrix")),
        kind_(context.spec().matrix().kind()),
        shape_(shape),
        rank_(rank),
        parts_(context.type().parts()),
        log_condition_(portable::Log(condition)),
        rounder_(PartOf(context.type())) {}

 private:
  void Make(int64_t first, std::byte* out) const override {
    const std::vector<double> matrix =
        kind_ == v1::Matrix::ORTHOGONAL ? Orthogonal(first)
        : kind_ == v1::Matrix::SPD      ? PositiveDefinite(first)
                                        : General(first);
    rounder_.Store(absl::MakeConstSpan(matrix), out);
  }

  Frame DrawFrame(FrameDraw draw, int64_t first, int64_t rows) const {
    return {*words_,
            draw,
            first,
            rows,
            rank_,
            parts_,
            [this] { return cancelled(); }};
  }

  // Falling in equal ratios, with a product of 1.
  std::vector<double> SingularValues() const {
    std::vector<double> values(rank_, 1);
    if (log_condition_ == 0 || rank_ == 1) return values;
    for (int64_t j = 0; j < rank_; ++j) {
      const double way =
          static_cast<double>(j) / static_cast<double>(rank_ - 1);
      values[j] = log_condition_ * (0.5 - way);
    }
    portable::ExpEach(absl::MakeSpan(values));
    return values;
  }

  // From a frame's product, or its transpose, to the parts of one element after
  // another.
  std::vector<double> InElementOrder(std::vector<double> product,
                                     bool transposed) const {
    if (parts_ == 1 && !transposed) return product;
    const auto [rows, columns] = shape_;
    std::vector<double> matrix;
    matrix.reserve(product.size());
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) {
        for (int part = 0; part < parts_; ++part) {
          matrix.push_back(transposed
                               ? product[(c * parts_ + part) * rows + r]
                               : product[(r * parts_ + part) * columns + c]);
        }
      }
    }
    return matrix;
  }

  std::vector<double> Orthogonal(int64_t first) const {
    const auto [rows, columns] = shape_;
    std::vector<double> tall = DrawFrame(kLeft, first, std::max(rows, columns))
                                   .Scaled(SingularValues());
    return InElementOrder(std::move(tall), /*transposed=*/rows < columns);
  }

  std::vector<double> PositiveDefinite(int64_t first) const {
    const Frame frame = DrawFrame(kLeft, first, rank_);
    std::vector<double> matrix =
        frame.TimesAdjointOf(frame.Scaled(SingularValues()));
    matrix = InElementOrder(std::move(matrix), /*transposed=*/false);
    // The two triangles have rounded differently.
    for (int64_t r = 0; r < rank_; ++r) {
      for (int64_t c = 0; c <= r; ++c) {
        const double* lower = &matrix[(r * rank_ + c) * parts_];
        double* upper = &matrix[(c * rank_ + r) * parts_];
        upper[0] = lower[0];
        if (parts_ == 2) upper[1] = r == c ? 0 : -lower[1];
      }
    }
    return matrix;
  }

  std::vector<double> General(int64_t first) const {
    if (rank_ == 0) return std::vector<double>(shape_.elements());
    const std::vector<double> right =
        DrawFrame(kRight, first, shape_.columns).Scaled(SingularValues());
    return DrawFrame(kLeft, first, shape_.rows).TimesAdjointOf(right);
  }

  std::unique_ptr<const WordSource> words_;
  v1::Matrix::Kind kind_;
  MatrixShape shape_;
  int64_t rank_;
  int parts_;
  double log_condition_;
  Rounder rounder_;
};

// Rounding to the dtype moves a singular value by up to about epsilon times the
// largest one, so the smallest is lost past a condition of 1 / epsilon.
absl::Status CheckCondition(double condition, const FillContext& context) {
  const DTypeInfo& type = context.type();
  const std::string named =
      absl::StrCat("condition (", FormatDouble(condition), ")");
  if (!(condition >= 1)) return Invalid(named, " must be 1 or more");
  const double limit =
      std::ldexp(1.0, std::min(PartOf(type).mantissa_bits, kBitsKept));
  if (condition > limit) {
    return Invalid(
        named, " would be lost in rounding to ", type.name, "; keep it to ",
        FormatDouble(limit), " or less",
        PartOf(type).dtype == v1::FLOAT64 ? "" : ", or use a wider dtype");
  }
  if (condition > limit / 100) {
    context.compiled.notes.push_back(absl::StrCat(
        "rounding to ", type.name, " may move ", named, " by more than 1%"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FillerPtr> CompileOrthogonal(const FillContext& context,
                                            MatrixShape shape) {
  return std::make_shared<SpectralFiller>(context, shape, shape.full_rank(), 1);
}

absl::StatusOr<FillerPtr> CompileConditioned(const FillContext& context,
                                             MatrixShape shape) {
  v1::Matrix& params = *context.spec().mutable_matrix();
  const bool one_value = shape.full_rank() == 1;
  if (!params.has_condition()) {
    params.set_condition(one_value ? 1 : kDefaultCondition);
  }
  TW_RETURN_IF_ERROR(CheckCondition(params.condition(), context));
  if (one_value && params.condition() != 1) {
    return Invalid("a ", shape.ToString(),
                   " matrix has one singular value, so condition (",
                   FormatDouble(params.condition()), ") must be 1");
  }
  return std::make_shared<SpectralFiller>(context, shape, shape.full_rank(),
                                          params.condition());
}

absl::StatusOr<FillerPtr> CompileLowRank(const FillContext& context,
                                         MatrixShape shape) {
  const v1::Matrix& params = context.spec().matrix();
  const std::string range = absl::StrCat(
      "from 0 to ", shape.full_rank(), " for a ", shape.ToString(), " matrix");
  if (!params.has_rank()) return Invalid("rank is required: ", range);
  if (params.rank() < 0 || params.rank() > shape.full_rank()) {
    return Invalid("rank (", params.rank(), ") must be ", range);
  }
  // At any other rank, rounding leaves the matrix only nearly singular.
  if (params.rank() == 0 && shape.is_square() && shape.rows > 0) {
    context.compiled.determinant = '0';
  }
  return std::make_shared<SpectralFiller>(context, shape, params.rank(),
                                          kLowRankCondition);
}

}  // namespace tensorwell
