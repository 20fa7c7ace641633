// Cutting the evaluation of a tensor into tiles that fit the cache.
//
// A box is halved until all that it needs is small. Where both halves need the
// same box of some value, such as the keys of one head of attention, that is
// computed before them, in tiles of its own, and shared. The plan depends on
// shapes alone, so its cost is known before any work, and no verdict depends on
// the number of threads.
#ifndef TENSORWELL_CORE_FORMULA_TILING_H_
#define TENSORWELL_CORE_FORMULA_TILING_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/fill/compile.h"
#include "core/formula/demands.h"
#include "core/formula/primitive.h"

namespace tensorwell::formula {

struct SharedValue {
  int place;
  Box box;
  double bytes;
  // How many tiles write it, and how many read it.
  int writers = 0;
  int readers = 0;
};

struct Tile {
  int place;
  Box box;
  // The shared value that it is a part of. Without one, it is of the result.
  int into = kNotShared;
  // Those that it reads, by ascending place.
  std::vector<int> reads = {};
  // Its range of Tiling::sampled.
  int64_t first_sampled = 0;
  int64_t end_sampled = 0;
};

struct Tiling {
  // The memory of the plan itself.
  double PlanBytes() const;
  // The most memory that so many threads hold while they work through it.
  double BytesFor(int threads) const;
  // The most that shared values may come to: those of one tile, and some ahead.
  double SharedBudget() const;

  std::vector<SharedValue> shared;
  // A tile comes after those that write what it reads.
  std::vector<Tile> tiles;
  // Row-major indices, which ascend within a tile. Empty if all are wanted.
  std::vector<int64_t> sampled;

  int64_t reads = 0;  // Of all tiles.
  double work = 0;    // In nanoseconds.
  double shared_bytes = 0;
  double tile_bytes = 0;
};

// For the primitive at `place`, or for its elements `sampled` if there are any.
// Refuses what needs more than `working_memory`, or is past `max_terms` when it
// comes on top of `earlier_work`.
Tiling PlanTiles(const Program& program, int place,
                 const std::vector<int64_t>& sampled,
                 const CompileOptions& options, double earlier_work = 0);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_TILING_H_
