// The order in which a kernel adds is unknown, so the peak of the partial sums
// is the most that any set of pieces of the sum comes to. It is cut into pieces
// in two ways: into blocks, as a loop or a split does, and into every 16th
// term, as the lanes of a vector do.
#include "core/check/term_survey.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/dense/padded_matrix.h"
#include "core/dense/product.h"
#include "core/fill/runs.h"

namespace tensorwell::check {
namespace {

using Panel = PaddedMatrix<double>;

constexpr int64_t kPatchSide = 128;
constexpr int64_t kLanes = 16;
constexpr int64_t kSurveyPartLength = 32 * kLanes;

// Where the blocks end, as shares of the line. They are uneven, so that no wave
// in the terms can have whole periods in all of them.
constexpr std::array kBlockEnds = {0.090, 0.236, 0.326, 0.472,
                                   0.618, 0.708, 0.854, 1.0};

// The pieces of the sums of a patch. Each panel holds its values negated.
class Pieces {
 public:
  Pieces(int64_t height, int64_t width, int64_t depth) : depth_(depth) {
    for (Panel& panel : lanes_) panel.ResizeToZeros(height, width);
    for (Panel& panel : blocks_) panel.ResizeToZeros(height, width);
    squares_.ResizeToZeros(height, width);
  }

  // Adds the terms of `part`, and spoils `a` and `b`.
  void Add(Run part, const MatrixView& a, const MatrixView& b) {
    AddToBlocks(part, a, b);
    AddToLanes(a, b);
    for (const MatrixView& factor : {a, b}) {
      for (int64_t i = 0; i < factor.rows; ++i) {
        for (int64_t j = 0; j < factor.columns; ++j) {
          factor[i][j] *= factor[i][j];
        }
      }
    }
    SubtractProduct(a, b, squares_.view());
  }

  double Peak(int64_t i, int64_t j) const {
    return std::max(LargestSubsetSum(blocks_, i, j),
                    LargestSubsetSum(lanes_, i, j));
  }
  double Squares(int64_t i, int64_t j) const { return -squares_.view()[i][j]; }

 private:
  static double LargestSubsetSum(absl::Span<const Panel> pieces, int64_t i,
                                 int64_t j) {
    double positive = 0;
    double negative = 0;
    for (const Panel& piece : pieces) {
      positive += std::max(0.0, piece.view()[i][j]);
      negative -= std::min(0.0, piece.view()[i][j]);
    }
    return std::max(positive, negative);
  }

  void AddToBlocks(Run part, const MatrixView& a, const MatrixView& b) {
    int64_t start = 0;
    for (size_t block = 0; block < kBlockEnds.size(); ++block) {
      const int64_t end = std::clamp<int64_t>(
          std::llround(kBlockEnds[block] * static_cast<double>(depth_)) -
              part.first,
          0, part.count);
      if (end == start) continue;
      SubtractProduct(a.Block(0, start, a.rows, end - start),
                      b.Block(start, 0, end - start, b.columns),
                      blocks_[block].view());
      start = end;
    }
  }

  void AddToLanes(const MatrixView& a, const MatrixView& b) {
    for (int64_t lane = 0; lane < std::min(kLanes, a.columns); ++lane) {
      const int64_t length = GroupsOf(kLanes, a.columns - lane);
      const MatrixView& picked = picked_.Resize(a.rows, length);
      for (int64_t i = 0; i < a.rows; ++i) {
        for (int64_t k = 0; k < length; ++k) {
          picked[i][k] = a[i][lane + k * kLanes];
        }
      }
      SubtractProduct(picked, {b[lane], length, b.columns, b.stride * kLanes},
                      lanes_[lane].view());
    }
  }

  int64_t depth_;
  std::array<Panel, kLanes> lanes_;
  std::array<Panel, kBlockEnds.size()> blocks_;
  Panel squares_;
  Panel picked_;
};

// Lines are scaled by powers of two, so that no square overflows.
std::vector<TermSurvey::LineTotals> NewTotals(const product::LineFacts& lines,
                                              int64_t first, int64_t count) {
  std::vector<TermSurvey::LineTotals> totals(count);
  for (int64_t k = 0; k < count; ++k) {
    const double largest = lines.largest[first + k];
    if (std::isnormal(largest)) {
      totals[k].scale = std::ldexp(1, std::ilogb(largest));
    }
  }
  return totals;
}

// What turns a sum of scaled terms into a share of their `magnitude`.
long double UnitOf(const TermSurvey::LineTotals& row,
                   const TermSurvey::LineTotals& column, double magnitude) {
  return static_cast<long double>(row.scale) * column.scale / magnitude;
}

}  // namespace

TermProfile TermProfile::Mildest(int64_t depth, double sum) {
  const auto terms = static_cast<double>(depth);
  return {{.terms = terms,
           .repeated = 0,
           .peak = std::abs(sum),
           .squares = 1 / terms}};
}

void TermSurvey::LineTotals::Add(double element) {
  sum += element;
  signs += (element > 0) - (element < 0);
  nonzero += element != 0;
  const auto bits = std::bit_cast<uint64_t>(element);
  for (int format = 0; format < 2; ++format) {
    const uint64_t ulp = uint64_t{1}
                         << (52 - (format == 0 ? kTf32MantissaBits
                                               : kBfloat16MantissaBits));
    // Ties go to even.
    const uint64_t rounded = bits + ulp / 2 - ((bits & ulp) == 0 ? 1 : 0);
    cut_errors[format][0] += std::bit_cast<double>(rounded & -ulp) - element;
    cut_errors[format][1] += std::bit_cast<double>(bits & -ulp) - element;
  }
}

int64_t TermSurvey::BytesFor(product::TileSize tile, int64_t depth) {
  const int64_t height = std::min(tile.rows, kPatchSide);
  const int64_t width = std::min(tile.columns, kPatchSide);
  const int64_t length = std::min(depth, kSurveyPartLength);
  // A second panel of each operand stands for its raw elements, and a third
  // float for the totals of the lines.
  return (kLanes + std::ssize(kBlockEnds) + 1) *
             Panel::BytesFor(height, width) +
         2 * (Panel::BytesFor(height, length) +
              Panel::BytesFor(length, width)) +
         3 * tile.rows * tile.columns * int64_t{sizeof(float)};
}

TermSurvey::TermSurvey(const product::Factors& factors,
                       const product::Tile& tile,
                       const product::Estimator& estimator,
                       const DTypeInfo& accumulator)
    : factors_(factors),
      tile_(tile),
      estimator_(estimator),
      repetition_(factors, tile, accumulator),
      patches_(GroupsOf(kPatchSide, std::ssize(tile.rows)) *
               GroupsOf(kPatchSide, std::ssize(tile.columns))) {}

TermSurvey::Patch TermSurvey::Survey(int64_t top, int64_t left) const {
  const product::Lines rows = tile_.rows.subspan(top, kPatchSide);
  const product::Lines columns = tile_.columns.subspan(left, kPatchSide);
  const int64_t height = std::ssize(rows);
  const int64_t width = std::ssize(columns);
  Patch patch;
  patch.rows = NewTotals(estimator_.rows(), top, height);
  patch.columns = NewTotals(estimator_.columns(), left, width);
  Pieces pieces(height, width, factors_.depth);
  Panel a_panel;
  Panel b_panel;
  std::vector<std::byte> raw;
  factors_.ForEachPart(kSurveyPartLength, [&](Run part) {
    const MatrixView& a = a_panel.Resize(height, part.count);
    const MatrixView& b = b_panel.Resize(part.count, width);
    factors_.a.ReadAsRows(rows, part, raw, a);
    factors_.b.ReadAsColumns(columns, part, raw, b);
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t k = 0; k < part.count; ++k) {
        patch.rows[i].Add(a[i][k] /= patch.rows[i].scale);
      }
    }
    for (int64_t k = 0; k < part.count; ++k) {
      for (int64_t j = 0; j < width; ++j) {
        patch.columns[j].Add(b[k][j] /= patch.columns[j].scale);
      }
    }
    pieces.Add(part, a, b);
  });
  for (int64_t i = 0; i < height; ++i) {
    for (int64_t j = 0; j < width; ++j) {
      const long double unit = UnitOf(patch.rows[i], patch.columns[j],
                                      estimator_.Magnitude(top + i, left + j));
      // Terms so far below their lines that their squares are lost get the
      // harshest profile.
      const bool is_known = unit < 0x1p400;
      patch.peaks.push_back(
          is_known ? static_cast<float>(pieces.Peak(i, j) * unit) : 1);
      patch.squares.push_back(
          is_known ? static_cast<float>(pieces.Squares(i, j) * unit * unit)
                   : 1);
    }
  }
  return patch;
}

TermProfile TermSurvey::Of(int64_t row, int64_t column) {
  const int64_t i = row % kPatchSide;
  const int64_t j = column % kPatchSide;
  Patch& patch = patches_[row / kPatchSide *
                              GroupsOf(kPatchSide, std::ssize(tile_.columns)) +
                          column / kPatchSide];
  if (patch.peaks.empty()) patch = Survey(row - i, column - j);
  const LineTotals& a = patch.rows[i];
  const LineTotals& b = patch.columns[j];
  const int64_t place = i * std::ssize(patch.columns) + j;
  const auto terms = static_cast<double>(factors_.depth);
  const Repetition::Shares repeated = repetition_.Of(row, column);
  const auto drift = [&](int format) {
    const auto leaning = [format](const LineTotals& line) {
      return std::max(std::abs(line.cut_errors[format][0]),
                      std::abs(line.cut_errors[format][1]));
    };
    return static_cast<double>(
        (leaning(a) * std::abs(b.sum) + leaning(b) * std::abs(a.sum)) / terms *
        UnitOf(a, b, estimator_.Magnitude(row, column)));
  };
  return {.sum = {.terms = terms,
                  .repeated = repeated.terms,
                  .peak = patch.peaks[place],
                  .squares = patch.squares[place],
                  .imbalance = std::abs(a.signs * b.signs) /
                               std::max(1.0, a.nonzero * b.nonzero)},
          .repeated_factors = repeated.factors,
          .drift_in_tf32 = drift(0),
          .drift_in_bfloat16 = drift(1)};
}

}  // namespace tensorwell::check
