// Below, u is 2^-53, and S is the product of the norms of a row and a column,
// which is at least the sum of their terms' magnitudes. A float64 sum of n
// terms is off by at most n * u times that sum.
#include "core/fill/product/estimator.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dense/product.h"

namespace tensorwell::product {
namespace {

constexpr double kUnitRoundoff = 0x1p-53;
// Covers the rounding of the bounds themselves, and terms of second order.
constexpr double kBoundMargin = 1.01;

// The terms that Eigen adds up at a time. Those sums are added in two doubles.
constexpr int64_t kPartLength = 512;

// Between these norms nothing overflows, and all that can underflow is far less
// than the error bound.
constexpr double kLeastNorm = 0x1p-400;
constexpr double kMostNorm = 0x1p500;

// Refine writes a line as x1 + x2 + x3. x1 lies on a grid of 2^-26 of its norm,
// and x2 on one 2^-22 as fine. In steps of its grid, a part of x1 has a norm of
// about 2^26 at most, and one of x2 has 2^21 * sqrt(kPartLength). So the sums
// of a1 * b1, and of a1 * b2 + a2 * b1, stay below 2^53 steps, and are exact.
constexpr int kFirstSliceBits = 26;
constexpr int kSecondSliceBits = 22;
static_assert(kPartLength <= 512);

void Conclude(const Factor& factor, int64_t depth, LineFacts& lines) {
  const double margin =
      kBoundMargin + 2 * kUnitRoundoff * static_cast<double>(depth);
  lines.norm.resize(lines.squares.size());
  lines.rounding.assign(lines.squares.size(), 0);
  for (size_t k = 0; k < lines.norm.size(); ++k) {
    const double norm = std::sqrt(lines.squares[k] * margin) + kLeastNorm;
    lines.norm[k] =
        norm <= kMostNorm ? norm : std::numeric_limits<double>::infinity();
    if (factor.outgrows_double() && lines.largest[k] >= 0x1p53) {
      lines.rounding[k] = 2 * kUnitRoundoff;
      lines.quantum[k] = 1;
    }
  }
}

bool AreAllBounded(const LineFacts& lines) {
  return std::ranges::all_of(lines.norm,
                             [](double norm) { return norm <= kMostNorm; });
}

// For each line, 2^-bits of the power of two above its norm.
std::vector<double> GridsOf(const LineFacts& lines, int bits) {
  std::vector<double> grids;
  grids.reserve(lines.norm.size());
  for (const double norm : lines.norm) {
    grids.push_back(
        std::ldexp(1, std::ilogb(std::min(norm, kMostNorm)) + 1 - bits));
  }
  return grids;
}

template <typename Map>
void MapElements(const MatrixView& panel, Map map) {
  for (int64_t i = 0; i < panel.rows; ++i) {
    std::transform(panel[i], panel[i] + panel.columns, panel[i], map);
  }
}

// What adding up this many doubles in two doubles loses, over their magnitudes.
double LossInTwoDoubles(int64_t count) {
  const double loss = static_cast<double>(count) * kUnitRoundoff;
  return 2 * loss * loss;
}

double PlainError(int64_t depth) {
  return kBoundMargin * kUnitRoundoff *
             static_cast<double>(std::min(depth, kPartLength)) +
         LossInTwoDoubles(depth / kPartLength + 1);
}

double RefinedError(int64_t depth) {
  // Only a3 * b + a2 * (b2 + b3) + a1 * b3 is rounded. An element of x3 is at
  // most half a step of the second grid, one of x2 half a step of the first,
  // and no slice is more than twice the element that it was taken from.
  const auto k = static_cast<double>(depth);
  const double second = std::ldexp(1, -kFirstSliceBits);
  const double third = std::ldexp(second, -kSecondSliceBits);
  const double rounded_terms = 3 * std::sqrt(k) * third + k * second * second;
  constexpr double kAllTerms = 32;
  return kBoundMargin * kUnitRoundoff * 3 * kPartLength * rounded_terms +
         kAllTerms * LossInTwoDoubles(3 * (depth / kPartLength + 1));
}

}  // namespace

int64_t Estimator::BytesFor(TileSize size, int64_t depth) {
  const int64_t length = std::min(depth, kPartLength);
  // A fourth panel of each operand stands for its raw elements.
  return 4 * (PaddedMatrix<double>::BytesFor(size.rows, length) +
              PaddedMatrix<double>::BytesFor(length, size.columns) +
              PaddedMatrix<double>::BytesFor(size.rows, size.columns));
}

void Estimator::ReadPanels(Run part) {
  factors_.a.ReadAsRows(tile_.rows, part, raw_,
                        a_[0].Resize(std::ssize(tile_.rows), part.count));
  factors_.b.ReadAsColumns(tile_.columns, part, raw_,
                           b_[0].Resize(part.count, std::ssize(tile_.columns)));
}

void Estimator::ClearSums() {
  for (PaddedMatrix<double>* sums : {&high_, &low_, &pending_}) {
    sums->ResizeToZeros(std::ssize(tile_.rows), std::ssize(tile_.columns));
  }
  has_signs_ = false;
}

void Estimator::AddPending() {
  SubtractAndClear(pending_.view(), high_.view(), low_.view());
}

void Estimator::Start(const Tile& tile, bool with_magnitudes) {
  tile_ = tile;
  refined_ = false;
  relative_error_ = PlainError(factors_.depth);
  rows_.Reset(std::ssize(tile.rows));
  columns_.Reset(std::ssize(tile.columns));
  ClearSums();
  if (with_magnitudes) {
    magnitudes_.ResizeToZeros(std::ssize(tile.rows), std::ssize(tile.columns));
  }
  factors_.ForEachPart(kPartLength, [&](Run part) {
    ReadPanels(part);
    const MatrixView& a = a_[0].view();
    const MatrixView& b = b_[0].view();
    Measure(a, Along::kRows, rows_);
    Measure(b, Along::kColumns, columns_);
    SubtractProduct(a, b, pending_.view());
    AddPending();
    if (!with_magnitudes) return;
    for (const MatrixView& panel : {a, b}) {
      MapElements(panel, [](double x) { return std::abs(x); });
    }
    SubtractProduct(a, b, magnitudes_.view());
  });
  Conclude(factors_.a, factors_.depth, rows_);
  Conclude(factors_.b, factors_.depth, columns_);
  if (!AreAllBounded(rows_) || !AreAllBounded(columns_)) MultiplySigns();
}

// With each finite element replaced by its sign nothing overflows, so a sum is
// an infinity or a NaN just if the true one is.
void Estimator::MultiplySigns() {
  factors_.ForEachPart(kPartLength, [&](Run part) {
    ReadPanels(part);
    for (const MatrixView& panel : {a_[0].view(), b_[0].view()}) {
      MapElements(panel, [](double x) {
        return std::isfinite(x) && x != 0 ? std::copysign(1.0, x) : x;
      });
    }
    SubtractProduct(a_[0].view(), b_[0].view(), pending_.view());
  });
  has_signs_ = true;
}

void Estimator::Refine() {
  refined_ = true;
  relative_error_ = RefinedError(factors_.depth);
  constexpr int kBothBits = kFirstSliceBits + kSecondSliceBits;
  const std::vector<double> a_grids[] = {GridsOf(rows_, kFirstSliceBits),
                                         GridsOf(rows_, kBothBits)};
  const std::vector<double> b_grids[] = {GridsOf(columns_, kFirstSliceBits),
                                         GridsOf(columns_, kBothBits)};
  ClearSums();
  factors_.ForEachPart(kPartLength, [&](Run part) {
    ReadPanels(part);
    const MatrixView& a = a_[0].view();
    const MatrixView& b = b_[0].view();
    const MatrixView& a1 = a_[1].Resize(a.rows, a.columns);
    const MatrixView& a2 = a_[2].Resize(a.rows, a.columns);
    const MatrixView& b1 = b_[1].Resize(b.rows, b.columns);
    const MatrixView& b2 = b_[2].Resize(b.rows, b.columns);
    const MatrixView& sums = pending_.view();
    Peel(a, Along::kRows, a_grids[0].data(), a1);
    Peel(a, Along::kRows, a_grids[1].data(), a2);
    SubtractProduct(a, b, sums);  // a3 * b.
    Peel(b, Along::kColumns, b_grids[0].data(), b1);
    SubtractProduct(a2, b, sums);  // a2 * (b2 + b3).
    Peel(b, Along::kColumns, b_grids[1].data(), b2);
    SubtractProduct(a1, b, sums);  // a1 * b3.
    AddPending();
    SubtractProduct(a1, b2, sums);
    SubtractProduct(a2, b1, sums);
    AddPending();
    SubtractProduct(a1, b1, sums);
    AddPending();
  });
}

void Estimator::Row(int64_t row, Estimate* out) const {
  const int64_t width = std::ssize(tile_.columns);
  const double* high = high_.view()[row];
  const double* low = low_.view()[row];
  const double norm = rows_.norm[row];
  const double quantum = rows_.quantum[row];
  const double relative_error = relative_error_ + rows_.rounding[row];
  const bool refined = refined_;
  for (int64_t j = 0; j < width; ++j) {
    const double size = norm * columns_.norm[j];
    const double error = size * (relative_error + columns_.rounding[j]);
    // The true sum and all that was computed are multiples of the two quanta's
    // product. So an error below that is none, and nothing was rounded if even
    // S fits in 53 bits of it.
    const bool is_exact = (refined ? error : size * kUnitRoundoff) <
                          quantum * columns_.quantum[j];
    const double sum = high[j] + low[j];
    const double from_low = sum - high[j];
    out[j] = {sum, (high[j] - (sum - from_low)) + (low[j] - from_low),
              is_exact ? 0 : error};
  }
  if (!has_signs_ && !refined) return;
  for (int64_t j = 0; j < width; ++j) {
    if (const double sign = -pending_.view()[row][j]; !std::isfinite(sign)) {
      out[j] = {sign, 0, 0};
    } else if (std::isinf(out[j].error)) {
      out[j].high = out[j].low = 0;
    }
  }
}

}  // namespace tensorwell::product
