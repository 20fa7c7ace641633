#include "core/fill/product/tile_sums.h"

#include <algorithm>
#include <cmath>

namespace tensorwell::product {
namespace {

// Refining a tile costs about as much as exact sums for one element in so many.
constexpr int64_t kElementsPerExactSum = 32;

// Exact sums are taken in groups that share lines: those of one patch of the
// tile or, where few are open, of several.
constexpr TileSize kPatch = {32, 64};
constexpr int64_t kMostExactSums = kPatch.rows * kPatch.columns;
// No power of two, which would put all lines in one set of the cache.
constexpr int64_t kExactPartLength = 124;

// Those of a tile's lines that some sums need, each once.
class NeededLines {
 public:
  explicit NeededLines(Lines all) : all_(all), numbers_(all.size(), -1) {}

  void Add(int64_t line) {
    if (numbers_[line] >= 0) return;
    numbers_[line] = std::ssize(lines_);
    lines_.push_back(all_[line]);
  }

  Lines lines() const { return lines_; }
  int64_t NumberOf(int64_t line) const { return numbers_[line]; }

 private:
  Lines all_;
  std::vector<int64_t> numbers_;
  std::vector<int64_t> lines_;
};

}  // namespace

int64_t TileSums::BytesFor(TileSize size, int64_t depth) {
  const int64_t area = size.rows * size.columns;
  return Estimator::BytesFor(size, depth) + area +
         std::min(area, kMostExactSums) * int64_t{sizeof(ExactSum)} +
         (size.rows + size.columns) * std::min(depth, kExactPartLength) *
             int64_t{sizeof(Dyadic) + sizeof(double)};
}

void TileSums::Settle(const Tile& tile, bool with_magnitudes,
                      SumConsumer& consumer) {
  open_.assign(tile.rows.size() * tile.columns.size(), 1);
  estimator_.Start(tile, with_magnitudes);
  if (OfferEstimates(tile, consumer) * kElementsPerExactSum >
      std::ssize(open_)) {
    estimator_.Refine();
    OfferEstimates(tile, consumer);
  }
  SettleOpenSums(tile, consumer);
}

int64_t TileSums::OfferEstimates(const Tile& tile, SumConsumer& consumer) {
  const int64_t width = std::ssize(tile.columns);
  estimates_.resize(width);
  int64_t hopeful = 0;
  for (int64_t row = 0; row < std::ssize(tile.rows); ++row) {
    if (factors_.cancelled()) return 0;
    const auto open = absl::MakeSpan(&open_[row * width], width);
    estimator_.Row(row, estimates_.data());
    consumer.Offer(row, estimates_, open);
    for (uint8_t* flag = open.begin();
         (flag = std::find(flag, open.end(), 1)) != open.end(); ++flag) {
      const int64_t column = flag - open.begin();
      const Estimate& estimate = estimates_[column];
      if (estimate.error == 0) {
        ExactSum sum;
        sum.Add(estimate.high);
        sum.Add(estimate.low);
        consumer.Take(row, column, sum.Leading());
        *flag = 0;
      } else if (std::isfinite(estimate.error)) {
        ++hopeful;
      }
    }
  }
  return hopeful;
}

void TileSums::SettleOpenSums(const Tile& tile, SumConsumer& consumer) {
  const int64_t height = std::ssize(tile.rows);
  const int64_t width = std::ssize(tile.columns);
  std::vector<Place> places;
  for (int64_t top = 0; top < height; top += kPatch.rows) {
    for (int64_t left = 0; left < width; left += kPatch.columns) {
      if (factors_.cancelled()) return;
      for (int64_t i = top; i < std::min(top + kPatch.rows, height); ++i) {
        const uint8_t* row = &open_[i * width];
        const uint8_t* end = row + std::min(left + kPatch.columns, width);
        for (const uint8_t* flag = row + left;
             (flag = std::find(flag, end, 1)) != end; ++flag) {
          places.push_back({i, flag - row});
          if (std::ssize(places) < kMostExactSums) continue;
          SettleExactly(tile, places, consumer);
          places.clear();
        }
      }
    }
  }
  if (!places.empty()) SettleExactly(tile, places, consumer);
}

void TileSums::SettleExactly(const Tile& tile, absl::Span<const Place> places,
                             SumConsumer& consumer) {
  NeededLines rows(tile.rows);
  NeededLines columns(tile.columns);
  for (const Place& place : places) {
    rows.Add(place.row);
    columns.Add(place.column);
  }
  sums_.assign(places.size(), {});
  factors_.ForEachPart(kExactPartLength, [&](Run part) {
    numbers_.resize((rows.lines().size() + columns.lines().size()) *
                    part.count);
    Dyadic* a = numbers_.data();
    Dyadic* b = a + rows.lines().size() * part.count;
    factors_.a.ReadExactly(rows.lines(), part, raw_, a);
    factors_.b.ReadExactly(columns.lines(), part, raw_, b);
    for (size_t k = 0; k < places.size(); ++k) {
      sums_[k].AddProducts(a + rows.NumberOf(places[k].row) * part.count,
                           b + columns.NumberOf(places[k].column) * part.count,
                           part.count);
    }
  });
  for (size_t k = 0; k < places.size(); ++k) {
    consumer.Take(places[k].row, places[k].column, sums_[k].Leading());
  }
}

}  // namespace tensorwell::product
