#include "core/formula/tiling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/details.h"
#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

// A few values of this size fit the L2 cache.
constexpr double kTileBytes = 300e3;
// What it costs to evaluate a primitive at all, in nanoseconds.
constexpr double kWorkOfVisit = 1000;
constexpr double kTermsPerNanosecond = 8;
constexpr size_t kMostTiles = size_t{1} << 18;

double BytesOf(const Primitive& primitive, const Box& box) {
  return primitive.is_view ? 0
                           : static_cast<double>(box.size()) *
                                 Value::BytesPerElement(primitive.rounded);
}

// What it takes to evaluate some demands in one go.
struct Cost {
  static Cost Of(const Program& program, const std::vector<Demand>& demands) {
    Cost cost;
    double alive = 0;
    std::map<int, double> freed_after;
    for (const Demand& demand : demands) {
      if (demand.shared != kNotShared) continue;
      while (!freed_after.empty() &&
             freed_after.begin()->first < demand.place) {
        alive -= freed_after.extract(freed_after.begin()).mapped();
      }
      const Primitive& primitive = *program[demand.place];
      const double bytes = BytesOf(primitive, demand.box);
      freed_after[demand.alive_until] += bytes;
      alive += bytes;
      cost.work += kWorkOfVisit + primitive.Work(demand.box);
      cost.largest = std::max(cost.largest, bytes);
      cost.peak =
          std::max(cost.peak, alive + primitive.ScratchBytes(demand.box));
    }
    return cost;
  }

  double work = 0;
  double largest = 0;  // The bytes of one value.
  double peak = 0;
};

// One attempt at a Tiling, with one size of tile.
class Tiler {
 public:
  Tiler(const Program& program, double tile_bytes,
        const CompileOptions& options)
      : program_(program),
        tile_bytes_(tile_bytes),
        shared_budget_(static_cast<double>(options.working_memory) / 2),
        workspace_(options.cancelled) {}

  // Nothing if it takes more than `most_work`, or the plan grows too large.
  std::optional<Tiling> Plan(int place, std::vector<int64_t> sampled,
                             double most_work) && {
    const Shape& shape = program_[place]->shape;
    strides_of_result_ = Strides(shape);
    tiling_.sampled = std::move(sampled);
    Schedule(Tile{.place = place,
                  .box = Box::Whole(shape),
                  .end_sampled = std::ssize(tiling_.sampled)});
    // The steps nest as deeply as the formula is long, so they are no
    // recursion.
    while (!steps_.empty()) {
      workspace_.Poll();
      const std::function<void()> step = std::move(steps_.back());
      steps_.pop_back();
      step();
      if (tiling_.work > most_work || tiling_.tiles.size() > kMostTiles ||
          tiling_.PlanBytes() > shared_budget_) {
        return std::nullopt;
      }
    }
    return std::move(tiling_);
  }

 private:
  struct Halving {
    int axis = -1;
    std::vector<SharedValue> shared = {};  // By descending place.
    double shared_bytes = 0;
    double repeated_work = 0;  // What both halves do.

    double Score() const { return repeated_work + shared_bytes / 8; }
  };

  int FindShared(int place, const Box& box) const {
    const auto found = visible_.find(place);
    if (found == visible_.end()) return kNotShared;
    const auto number = std::ranges::find_if(found->second, [&](int k) {
      return tiling_.shared[k].box.Contains(box);
    });
    return number == found->second.end() ? kNotShared : *number;
  }

  // What is scheduled last is done first.
  void Schedule(Tile tile) {
    steps_.emplace_back([this, tile = std::move(tile)] { Cover(tile); });
  }

  void Cover(Tile tile) {
    if (tile.into == kNotShared && !tiling_.sampled.empty() && !Tighten(tile)) {
      return;
    }
    const std::vector<Demand> demands = DemandsOf(
        program_, tile.place, tile.box,
        [this](int at, const Box& box) { return FindShared(at, box); });
    Cost cost = Cost::Of(program_, demands);
    if (tile.into == kNotShared) {  // The verdict has arrays of its own.
      const double bytes =
          5 * sizeof(double) * static_cast<double>(tile.box.size());
      cost.largest = std::max(cost.largest, bytes);
      cost.peak += bytes;
    }
    if (cost.largest > tile_bytes_ && Divide(tile, demands, cost)) {
      tiling_.work += kWorkOfVisit * static_cast<double>(demands.size());
      return;
    }
    for (const Demand& demand : demands) {
      if (demand.shared == kNotShared) continue;
      tile.reads.push_back(demand.shared);
      ++tiling_.shared[demand.shared].readers;
    }
    if (tile.into != kNotShared) ++tiling_.shared[tile.into].writers;
    tiling_.reads += std::ssize(tile.reads);
    tiling_.tiles.push_back(std::move(tile));
    tiling_.work += cost.work;
    tiling_.tile_bytes = std::max(tiling_.tile_bytes, cost.peak);
  }

  // Schedules smaller steps in place of a tile, if that is worth it.
  bool Divide(const Tile& tile, const std::vector<Demand>& demands,
              const Cost& cost) {
    Halving best = BestHalving(tile, cost);
    if (best.axis < 0) {
      // It is one element or one line, such as a loss. Its large operands can
      // still be made in tiles.
      std::vector<SharedValue> large = LargeOperands(tile, demands);
      if (large.empty()) return false;
      Share(std::move(large), {tile});
      return true;
    }
    // A somewhat larger tile is better than halves that repeat much work, or
    // that only turn its largest value into a shared one.
    if (cost.largest <= 16 * tile_bytes_ &&
        (best.repeated_work > cost.work / 8 ||
         best.shared_bytes >= cost.largest)) {
      return false;
    }
    const std::array<Box, 2> halves = Halves(tile.box, best.axis);
    Tile first = tile;
    Tile second = tile;
    first.box = halves[0];
    second.box = halves[1];
    const auto sampled = tiling_.sampled.begin();
    first.end_sampled = second.first_sampled =
        std::stable_partition(sampled + tile.first_sampled,
                              sampled + tile.end_sampled,
                              [&](int64_t index) {
                                return Coordinate(tile, index, best.axis) <
                                       first.box.end(best.axis);
                              }) -
        sampled;
    Share(std::move(best.shared), {second, first});
    return true;
  }

  // Schedules `values`, and then `tiles` from the last on, which may read them.
  void Share(std::vector<SharedValue> values,
             std::initializer_list<Tile> tiles) {
    for (const SharedValue& value : values) {
      held_bytes_ += value.bytes;
      steps_.emplace_back([this, place = value.place, bytes = value.bytes] {
        visible_[place].pop_back();
        held_bytes_ -= bytes;
      });
    }
    tiling_.shared_bytes = std::max(tiling_.shared_bytes, held_bytes_);
    for (const Tile& tile : tiles) Schedule(tile);
    for (SharedValue& value : values) {
      const int number = static_cast<int>(tiling_.shared.size());
      steps_.emplace_back([this, place = value.place, number] {
        visible_[place].push_back(number);
      });
      Schedule({.place = value.place, .box = value.box, .into = number});
      tiling_.shared.push_back(std::move(value));
    }
  }

  static std::array<Box, 2> Halves(const Box& box, int axis) {
    const int64_t half = box.extent[axis] / 2;
    return {box.With(axis, box.start[axis], half),
            box.With(axis, box.start[axis] + half, box.extent[axis] - half)};
  }

  // The outermost axis that costs little, since it leaves long rows. Otherwise
  // the one that costs least.
  Halving BestHalving(const Tile& tile, const Cost& cost) const {
    Halving best;
    for (int axis = 0; axis < tile.box.rank(); ++axis) {
      if (tile.box.extent[axis] == 1 ||
          (tile.into != kNotShared &&
           axis == program_[tile.place]->whole_axis)) {
        continue;
      }
      Halving halving = Halve(tile, axis);
      if (halving.Score() <= cost.work / 16 && halving.shared_bytes < 32e6) {
        return halving;
      }
      if (best.axis < 0 || halving.Score() < best.Score()) {
        best = std::move(halving);
      }
    }
    return best;
  }

  // Follows the demands of both halves at once, as DemandsOf does those of one.
  Halving Halve(const Tile& tile, int axis) const {
    using Pair = std::array<std::optional<Box>, 2>;
    Halving halving = {.axis = axis};
    const std::array<Box, 2> halves = Halves(tile.box, axis);
    std::map<int, Pair, std::greater<>> open = {
        {tile.place, {halves[0], halves[1]}}};
    while (!open.empty()) {
      auto entry = open.extract(open.begin());
      const Primitive& primitive = *program_[entry.key()];
      Pair& boxes = entry.mapped();
      for (std::optional<Box>& box : boxes) {
        if (box) box = Computable(primitive, *box);
        if (box && FindShared(entry.key(), *box) != kNotShared) box.reset();
      }
      if (boxes[0] && boxes[1]) {
        const double bytes = BytesOf(primitive, *boxes[0]);
        if (boxes[0] == boxes[1] && !primitive.is_view &&
            held_bytes_ + halving.shared_bytes + bytes <= shared_budget_) {
          halving.shared.push_back({entry.key(), *boxes[0], bytes});
          halving.shared_bytes += bytes;
          continue;
        }
        Box both = *boxes[0];
        both.Include(*boxes[1]);
        halving.repeated_work +=
            kWorkOfVisit +
            std::max(primitive.Work(*boxes[0]) + primitive.Work(*boxes[1]) -
                         primitive.Work(both),
                     0.0);
      }
      for (int half = 0; half < 2; ++half) {
        for (int k = 0; boxes[half] && k < std::ssize(primitive.operands);
             ++k) {
          const std::optional<Box> needed = primitive.Needs(*boxes[half], k);
          if (!needed) continue;
          std::optional<Box>& box = open[primitive.operands[k]][half];
          box ? box->Include(*needed) : void(box = needed);
        }
      }
    }
    return halving;
  }

  // The large values that the tile reads without a large one between.
  std::vector<SharedValue> LargeOperands(
      const Tile& tile, const std::vector<Demand>& demands) const {
    std::vector<SharedValue> large;
    double bytes_so_far = held_bytes_;
    DemandsOf(program_, tile.place, tile.box, [&](int place, const Box&) {
      const Demand& demand =
          *std::ranges::lower_bound(demands, place, {}, &Demand::place);
      const double bytes = BytesOf(*program_[place], demand.box);
      if (demand.shared != kNotShared || place == tile.place ||
          bytes <= tile_bytes_ || bytes_so_far + bytes > shared_budget_) {
        return demand.shared;
      }
      bytes_so_far += bytes;
      large.push_back({place, demand.box, bytes});
      return 0;
    });
    return large;
  }

  int64_t Coordinate(const Tile& tile, int64_t index, int axis) const {
    return index / strides_of_result_[axis] % program_[tile.place]->shape[axis];
  }

  // Shrinks a tile to the box around its sampled elements. False if it has
  // none.
  bool Tighten(Tile& tile) const {
    for (int64_t k = tile.first_sampled; k < tile.end_sampled; ++k) {
      Box element = {PerAxis(tile.box.rank()), PerAxis(tile.box.rank(), 1)};
      for (int axis = 0; axis < element.rank(); ++axis) {
        element.start[axis] = Coordinate(tile, tiling_.sampled[k], axis);
      }
      if (k == tile.first_sampled) tile.box = element;
      tile.box.Include(element);
    }
    return tile.first_sampled < tile.end_sampled;
  }

  const Program& program_;
  const double tile_bytes_;
  const double shared_budget_;
  const Workspace workspace_;
  Shape strides_of_result_;
  Tiling tiling_;
  std::vector<std::function<void()>> steps_;
  // By place, the shared values that the next tile may read.
  absl::flat_hash_map<int, std::vector<int>> visible_;
  double held_bytes_ = 0;
};

}  // namespace

double Tiling::SharedBudget() const {
  return shared_bytes + std::min(shared_bytes, 64e6);
}

double Tiling::PlanBytes() const {
  return static_cast<double>(2 * shared.size() * sizeof(SharedValue) +
                             sampled.size() * sizeof(int64_t) +
                             tiles.size() * sizeof(Tile) + reads * sizeof(int));
}

double Tiling::BytesFor(int threads) const {
  return SharedBudget() + threads * Workspace::BytesToHold(tile_bytes);
}

Tiling PlanTiles(const Program& program, int place,
                 const std::vector<int64_t>& sampled,
                 const CompileOptions& options, double earlier_work) {
  const Box whole = Box::Whole(program[place]->shape);
  if (whole.size() == 0) return {};
  const double least_work =
      Cost::Of(program, DemandsOf(program, place, whole,
                                  [](int, const Box&) { return kNotShared; }))
          .work;
  const double allowed_work =
      static_cast<double>(options.max_terms) / kTermsPerNanosecond -
      earlier_work;

  // Small tiles may have to compute values more than once, above all in a deep
  // formula. Larger ones do that less, and need more memory.
  std::optional<Tiling> best;
  double least_bytes = INFINITY;
  for (const double size : {1.0, 32.0, 1024.0, double{INFINITY}}) {
    if (sampled.empty() && least_work > allowed_work) break;
    std::optional<Tiling> tiling =
        Tiler(program, size * kTileBytes, options)
            .Plan(place, sampled,
                  best ? best->work : std::min(allowed_work, 32 * least_work));
    if (!tiling) continue;
    least_bytes = std::min(least_bytes, tiling->BytesFor(1));
    if (tiling->BytesFor(1) > static_cast<double>(options.working_memory))
      continue;
    best = std::move(tiling);
    if (best->work <= 4 * least_work) break;
  }
  if (best) return *std::move(best);
  if (std::isinf(least_bytes)) {
    throw Refusal{PastLimit("--max-terms", "it takes as long as ",
                            (earlier_work + least_work) * kTermsPerNanosecond,
                            " multiplications, past the limit of ",
                            options.max_terms,
                            "; take a smaller case or a sample, or ")};
  }
  throw Refusal{PastLimit(
      "--max-memory-bytes", "it needs ", std::ceil(least_bytes / 0x1p20),
      " MiB at once, past the ", options.working_memory >> 20,
      " MiB that one call may work in; take a smaller case, or ")};
}

}  // namespace tensorwell::formula
