#include "core/fill/product/multiplier.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/float_environment.h"
#include "core/fill/runs.h"
#include "core/random/block.h"

namespace tensorwell::product {
namespace {

// Generating the lines of such a tile takes a small part of its time.
constexpr TileSize kLargestTile = {512, kBlockSize};
constexpr int64_t kFewestTileElements = 256;

constexpr int64_t kStripeRows = 1024;
constexpr int64_t kMostStripeElements = int64_t{1} << 22;
// For the lists of runs and lines, if each element is a run of its own.
constexpr int64_t kListBytesPerElement = 64;

// Less work than this does not pay for waking a thread.
constexpr double kFewestTermsPerThread = 1 << 22;

}  // namespace

Multiplier::Multiplier(Geometry geometry, const CompiledSpec& a,
                       const CompiledSpec& b, bool absolute,
                       const CompileOptions& options)
    : geometry_(std::move(geometry)),
      factors_{Factor(a, 1, absolute), Factor(b, geometry_.b_step(), absolute),
               geometry_.depth(), options.cancelled},
      team_(options.team),
      memory_(options.working_memory),
      operand_bytes_(static_cast<int64_t>(std::min<absl::int128>(
          absl::int128{a.working_bytes} + b.working_bytes, INT64_MAX / 4))) {
  const ShapeView shape = geometry_.shape();
  const int64_t rows =
      ElementCount(shape.first(shape.size() - 1)).value_or(INT64_MAX);
  tile_ = {std::clamp<int64_t>(rows, 1, kLargestTile.rows),
           std::clamp<int64_t>(shape.back(), 1, kLargestTile.columns)};
  while (tile_elements() > kFewestTileElements &&
         TileSums::BytesFor(tile_, factors_.depth) > memory_ / 2) {
    tile_ = tile_.Halved();
  }
}

int64_t Multiplier::BytesPerThread(TileSize tile) const {
  return TileSums::BytesFor(tile, factors_.depth) + operand_bytes_;
}

int Multiplier::ThreadsFor(int64_t count) const {
  const double by_work = static_cast<double>(count) *
                         static_cast<double>(factors_.depth) /
                         kFewestTermsPerThread;
  const int64_t by_memory = memory_ / 2 / BytesPerThread(tile_);
  return static_cast<int>(std::clamp<double>(
      std::min(by_work, static_cast<double>(by_memory)), 1, team_.size));
}

int64_t Multiplier::StripeElements(int64_t row_length) const {
  const int64_t most = std::clamp<int64_t>(memory_ / 2 / kListBytesPerElement,
                                           1, kMostStripeElements);
  if (row_length == 0 || row_length > most) return most;
  return row_length * std::min(kStripeRows, most / row_length);
}

int64_t Multiplier::WorkingBytes(int64_t count) const {
  return count * kListBytesPerElement +
         ThreadsFor(count) * BytesPerThread(TileFor(count));
}

void Multiplier::ForEachTile(
    absl::Span<const Run> runs,
    absl::FunctionRef<void(const Tile&, TileSums&)> visit) const {
  const int64_t count = ElementsIn(runs);
  if (count == 0) return;
  const int threads = ThreadsFor(count);
  const Rectangles rectangles(geometry_, runs);
  const TileSize extents = rectangles.Extents();
  TileSize size = {std::min(tile_.rows, extents.rows),
                   std::min(tile_.columns, extents.columns)};
  std::vector<Tile> tiles = rectangles.Cut(size);
  while (std::ssize(tiles) < threads && size.rows * size.columns > 1) {
    size = size.Halved();
    tiles = rectangles.Cut(size);
  }
  std::atomic<size_t> next = 0;
  team_.Run(threads, [&] {
    const DefaultFloatEnvironment environment;
    TileSums sums(factors_);
    for (size_t k = next++; k < tiles.size() && !factors_.cancelled();
         k = next++) {
      visit(tiles[k], sums);
    }
  });
}

}  // namespace tensorwell::product
