#ifndef TENSORWELL_CORE_FILL_PRODUCT_MULTIPLIER_H_
#define TENSORWELL_CORE_FILL_PRODUCT_MULTIPLIER_H_

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/base/thread_team.h"
#include "core/fill/compile.h"
#include "core/fill/product/factors.h"
#include "core/fill/product/tile_sums.h"
#include "core/fill/product/tiles.h"

namespace tensorwell::product {

// Shares out the elements of one product, in tiles, to the threads of a team.
// Safe on many threads.
class Multiplier {
 public:
  Multiplier(Geometry geometry, const CompiledSpec& a, const CompiledSpec& b,
             bool absolute, const CompileOptions& options);

  const Factors& factors() const { return factors_; }

  // Visits tiles that cover `runs`, on several threads at once. Each thread has
  // its own TileSums, and a DefaultFloatEnvironment.
  void ForEachTile(absl::Span<const Run> runs,
                   absl::FunctionRef<void(const Tile&, TileSums&)> visit) const;

  // The operands are generated anew for each call, so it pays to ask for many
  // rows at once. This is how many elements, for rows of that length.
  int64_t StripeElements(int64_t row_length) const;

  // The most memory that a call for `count` elements takes.
  int64_t WorkingBytes(int64_t count) const;

  // The threads that such a call uses, and its largest tile.
  int ThreadsFor(int64_t count) const;
  TileSize TileFor(int64_t count) const {
    return {std::min(tile_.rows, count), std::min(tile_.columns, count)};
  }

  // The most elements that one tile has.
  int64_t tile_elements() const { return tile_.rows * tile_.columns; }

 private:
  int64_t BytesPerThread(TileSize tile) const;

  Geometry geometry_;
  Factors factors_;
  ThreadTeam team_;
  int64_t memory_;         // What a call should stay within.
  int64_t operand_bytes_;  // What reading the operands takes.
  TileSize tile_;          // The largest.
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_MULTIPLIER_H_
