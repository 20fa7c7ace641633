// Kind INTEGER: a diagonal matrix with the determinant asked for, made dense by
// steps that keep it. With X and Y random and D1 and D2 diagonal,
//
//   [ I 0 ] [ D1 Y  ]   [ D1    Y        ]
//   [ X I ] [ 0  D2 ] = [ X D1  X Y + D2 ]
//
// and then each upper row gains a lower one. Unlike a random L U, whose
// condition number grows exponentially with its order, this suits a float
// solver too.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/matrix/kinds.h"
#include "core/fill/matrix/whole_filler.h"
#include "core/fill/store.h"

namespace tensorwell {
namespace {

enum IntegerDraw : uint32_t { kEntries, kRowOrder, kColumnOrder };

// The entries of X and Y.
constexpr int16_t kSmallEntries[] = {-2, -1, 1, 2};

// Divisors below this are split off the determinant, which keeps entries small.
constexpr uint64_t kDivisorLimit = 1024;

// The entries of D2 and then of D1, up to where all the rest are 1. Falling.
std::vector<uint64_t> SpreadOverDiagonal(uint64_t product, int64_t order) {
  std::vector<uint64_t> factors;
  for (uint64_t divisor = 2; divisor < kDivisorLimit; ++divisor) {
    for (; product > divisor && product % divisor == 0; product /= divisor) {
      factors.push_back(divisor);
    }
  }
  factors.push_back(product);

  std::vector<uint64_t> diagonal(std::min<size_t>(factors.size(), order), 1);
  for (auto factor = factors.rbegin(); factor != factors.rend(); ++factor) {
    *std::min_element(diagonal.begin(), diagonal.end()) *= *factor;
  }
  std::sort(diagonal.rbegin(), diagonal.rend());
  return diagonal;
}

// A random order of the rows or columns, each with a random sign.
struct SignedOrder {
  SignedOrder(const WordSource& words, uint32_t draw, int64_t first,
              int64_t order)
      : sources(order), signs(order) {
    std::vector<uint32_t> drawn(order);
    const Run run = {first, order};
    words.Words(draw, 0, {&run, 1}, drawn.data());
    std::iota(sources.begin(), sources.end(), 0);
    for (size_t k = 0; k < drawn.size(); ++k) {
      const size_t other = drawn[k] * uint64_t{k + 1} >> 32;
      std::swap(sources[k], sources[other]);
      signs[k] = drawn[k] % 2 == 0 ? 1 : -1;
      determinant *= other == k ? signs[k] : -signs[k];
    }
  }

  std::vector<int64_t> sources;
  std::vector<int> signs;
  int determinant = 1;
};

// The matrix of the comment above, before its rows and columns are shuffled.
class Construction {
 public:
  Construction(int64_t det, int64_t order)
      : order_(order),
        half_(order / 2),
        diagonal_(SpreadOverDiagonal(
            static_cast<uint64_t>(det < 0 ? -absl::int128{det} : det),
            std::max<int64_t>(order, 1))) {}

  // No entry is larger in size, whatever is drawn.
  absl::int128 Bound() const {
    const absl::int128 corner = std::max<uint64_t>(diagonal_[0], 1);
    if (order_ <= 1) return corner;
    return std::max(3 * absl::int128{Diagonal(half_ - 1)},
                    4 * half_ + 2 + corner);
  }

  // For a Bound that fits 64 bits. Once `cancelled` is true, rows are left out.
  std::vector<int64_t> Entries(const WordSource& words, int64_t first,
                               absl::FunctionRef<bool()> cancelled) const {
    const std::vector<int16_t> small = DrawSmallEntries(words, first);
    std::vector<int64_t> matrix(order_ * order_);
    std::vector<int32_t> products(order_);
    for (int64_t r = half_; r < order_ && !cancelled(); ++r) {
      int64_t* row = &matrix[r * order_];
      std::fill(products.begin(), products.end(), 0);
      for (int64_t k = 0; k < half_; ++k) {
        const int16_t x = small[r * order_ + k];
        const int16_t* y = &small[k * order_];
        row[k] = x * static_cast<int64_t>(Diagonal(k));
        for (int64_t c = half_; c < order_; ++c) products[c] += x * y[c];
      }
      std::copy(products.begin() + half_, products.end(), row + half_);
      row[r] += static_cast<int64_t>(Diagonal(r));
    }
    for (int64_t r = 0; r < half_; ++r) {
      int64_t* row = &matrix[r * order_];
      std::copy_n(row + half_ * order_, order_, row);
      row[r] += static_cast<int64_t>(Diagonal(r));
      for (int64_t c = half_; c < order_; ++c) row[c] += small[r * order_ + c];
    }
    return matrix;
  }

 private:
  uint64_t Diagonal(int64_t row) const {
    const auto from_end = static_cast<size_t>(order_ - 1 - row);
    return from_end < diagonal_.size() ? diagonal_[from_end] : 1;
  }

  // X and Y, each where it stands in its factor.
  std::vector<int16_t> DrawSmallEntries(const WordSource& words,
                                        int64_t first) const {
    std::vector<uint32_t> drawn(order_ * order_);
    const Run run = {first, order_ * order_};
    words.Words(kEntries, 0, {&run, 1}, drawn.data());
    std::vector<int16_t> small(drawn.size());
    std::transform(drawn.begin(), drawn.end(), small.begin(),
                   [](uint32_t word) { return kSmallEntries[word >> 30]; });
    return small;
  }

  int64_t order_;
  int64_t half_;
  std::vector<uint64_t> diagonal_;
};

class IntegerFiller final : public WholeMatrixFiller {
 public:
  // The entries, and the small ones that they come from.
  static constexpr int kScratchPerElement = sizeof(int64_t) + sizeof(int16_t);

  IntegerFiller(const FillContext& context, MatrixShape shape,
                Construction construction)
      : WholeMatrixFiller(context, shape, kScratchPerElement),
        words_(context.Open("matrix")),
        order_(shape.rows),
        sign_(context.spec().matrix().det() < 0 ? -1 : 1),
        construction_(std::move(construction)),
        rounder_(context.type()) {}

 private:
  void Make(int64_t first, std::byte* out) const override {
    const std::vector<int64_t> matrix =
        construction_.Entries(*words_, first, [this] { return cancelled(); });
    SignedOrder rows(*words_, kRowOrder, first, order_);
    const SignedOrder columns(*words_, kColumnOrder, first, order_);
    rows.signs[0] *= sign_ * rows.determinant * columns.determinant;

    const DTypeInfo& type = rounder_.type();
    std::vector<uint64_t> integers(order_);
    std::vector<double> reals(type.is_float() ? order_ : 0);
    for (int64_t r = 0; r < order_; ++r, out += order_ * type.size) {
      const int64_t* source = &matrix[rows.sources[r] * order_];
      for (int64_t c = 0; c < order_; ++c) {
        const int64_t entry =
            source[columns.sources[c]] * rows.signs[r] * columns.signs[c];
        integers[c] = entry;
        if (type.is_float()) reals[c] = static_cast<double>(entry);
      }
      if (type.is_float()) {
        rounder_.Store(absl::MakeConstSpan(reals), out);
      } else {
        StoreIntegers(integers, type, out);
      }
    }
  }

  std::unique_ptr<const WordSource> words_;
  int64_t order_;
  int sign_;
  Construction construction_;
  Rounder rounder_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompileIntegerMatrix(const FillContext& context,
                                               MatrixShape shape) {
  v1::Matrix& params = *context.spec().mutable_matrix();
  if (!params.has_det()) params.set_det(1);
  const DTypeInfo& type = context.type();
  if (type.kind == DTypeInfo::kUnsigned) {
    return Invalid("kind INTEGER has negative entries, which ", type.name,
                   " cannot hold; use a signed or a float dtype");
  }
  if (shape.rows == 0 && params.det() != 1) {
    return Invalid("a 0 x 0 matrix has determinant 1, so det (", params.det(),
                   ") must be 1");
  }

  Construction construction(params.det(), shape.rows);
  const absl::int128 exact_up_to = type.is_float()
                                       ? absl::int128{2} << type.mantissa_bits
                                       : type.max_integer();
  if (const absl::int128 bound = construction.Bound(); bound > exact_up_to) {
    return Invalid("entries of a ", shape.ToString(), " matrix with det ",
                   params.det(), " may reach ", FormatInteger(bound), ", but ",
                   type.name, " holds every integer only up to ",
                   FormatInteger(exact_up_to), "; use ",
                   type.dtype == v1::INT64 ? "" : "a wider dtype, ",
                   "a smaller order or a det with smaller factors");
  }
  context.compiled.determinant = absl::StrCat(params.det());
  return std::make_shared<IntegerFiller>(context, shape,
                                         std::move(construction));
}

}  // namespace tensorwell
